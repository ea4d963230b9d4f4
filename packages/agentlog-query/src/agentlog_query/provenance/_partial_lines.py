"""Logged lines that are not the file's whole line: redacted ones, and pieces of a line."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from agentlog_query.provenance._hunks import MAX_REPEATS, Hunk, is_distinctive, parse_hunks
from agentlog_query.provenance._line_history import LineHistory

MARKER = b"[REDACTED:"


def fits_redacted(logged: bytes, key: bytes) -> bool:
    """Tell whether a logged line could be `key` with its secrets replaced."""
    if MARKER not in logged:
        return False
    first, *middle, last = _around_markers(logged)
    done = len(first) + 1
    for piece in middle:
        if (found := key.find(piece, done)) < 0:
            return False
        done = found + len(piece) + 1
    return key.startswith(first) and key.endswith(last) and done <= len(key) - len(last)


def _around_markers(logged: bytes) -> list[bytes]:
    first, *others = logged.split(MARKER)
    return [first, *(piece.partition(b"]")[2] for piece in others)]


class PartialLines:
    """Finds the one line, among all that the file has held, that a partial line stands for."""

    def __init__(self, history: LineHistory) -> None:
        self._history = history

    @cached_property
    def _known(self) -> dict[bytes, int]:
        """Each key, with the newest version that added it."""
        keys = self._history.keys
        newest = {keys[line]: version for line, version in self._history.added_in.items()}
        return dict.fromkeys(keys, -1) | newest

    @cached_property
    def _text(self) -> bytes:
        return b"\n".join((b"", *self._known, b""))

    def hunks_of(self, diff: bytes, at: int) -> list[Hunk]:
        hunks, has_markers = parse_hunks(diff), MARKER in diff
        for start, removed, added in hunks:
            if has_markers:
                earliest = self._history.versions_since(at).start
                # If a redacted line is both removed and added, only the secret changed.
                removed[:] = [k if k in added else self._unredacted(k, earliest) for k in removed]
                added[:] = [self._unredacted(key, earliest) for key in added]
            if start is None and removed and added:
                self._complete_ends(removed, added)
        return hunks

    def _unredacted(self, logged: bytes, earliest: int) -> bytes:
        piece = max(_around_markers(logged), key=len)
        if MARKER not in logged or not is_distinctive(piece):
            return logged
        fitting = sorted(
            (self._known[key], key)
            for key in self._keys_containing(piece)
            if self._known[key] >= earliest and fits_redacted(logged, key)
        )
        is_unambiguous = len(fitting) == 1 or (len(fitting) > 1 and fitting[0][0] < fitting[1][0])
        return fitting[0][1] if is_unambiguous else logged

    def _complete_ends(self, removed: list[bytes], added: list[bytes]) -> None:
        """A hunk made from a call's input may begin and end in the middle of a line."""
        for end in (0, -1):
            old, new = removed[end], added[end]
            if new in self._known or not is_distinctive(new):
                continue
            fitting = [
                key for key in self._keys_containing(new) if key.replace(new, old, 1) in self._known
            ]
            if len(fitting) == 1:
                removed[end], added[end] = fitting[0].replace(new, old, 1), fitting[0]

    def _keys_containing(self, piece: bytes) -> Iterator[bytes]:
        end = 0
        for _ in range(MAX_REPEATS**2):
            if (found := self._text.find(piece, end)) < 0:
                return
            end = self._text.find(b"\n", found + len(piece))
            yield self._text[self._text.rfind(b"\n", 0, found) + 1 : end]
