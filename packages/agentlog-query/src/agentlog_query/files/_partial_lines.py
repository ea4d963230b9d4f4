"""Logged lines that are not the file's whole line: redacted ones, and pieces of a line."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from agentlog_query.files._hunks import MOST_REPEATS, Hunk, is_telling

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

    def __init__(self, keys: list[bytes]) -> None:
        self._keys = keys

    @cached_property
    def _known(self) -> dict[bytes, None]:
        return dict.fromkeys(self._keys)

    @cached_property
    def _text(self) -> bytes:
        return b"\n".join((b"", *self._known, b""))

    def completed(self, hunks: list[Hunk], has_markers: bool) -> list[Hunk]:
        for start, removed, added in hunks:
            if has_markers:
                lines = [self._unredacted(key) for key in added]
                # Where both sides read alike, it is the secret that changed.
                removed[:] = [key if key in added else self._unredacted(key) for key in removed]
                added[:] = lines
            if start is None and removed and added:
                self._complete_ends(removed, added)
        return hunks

    def _unredacted(self, logged: bytes) -> bytes:
        if MARKER not in logged or not is_telling(piece := max(_around_markers(logged), key=len)):
            return logged
        fitting = [key for key in self._holding(piece) if fits_redacted(logged, key)]
        return fitting[0] if len(fitting) == 1 else logged

    def _complete_ends(self, removed: list[bytes], added: list[bytes]) -> None:
        """A hunk made from a call's input may begin and end in the middle of a line."""
        for end in (0, -1):
            old, new = removed[end], added[end]
            if new in self._known or not is_telling(new):
                continue
            fitting = [key for key in self._holding(new) if key.replace(new, old, 1) in self._known]
            if len(fitting) == 1:
                removed[end], added[end] = fitting[0].replace(new, old, 1), fitting[0]

    def _holding(self, piece: bytes) -> Iterator[bytes]:
        def lines() -> Iterator[bytes]:
            end = 0
            while (found := self._text.find(piece, end)) >= 0:
                end = self._text.find(b"\n", found + len(piece))
                yield self._text[self._text.rfind(b"\n", 0, found) + 1 : end]

        return islice(lines(), MOST_REPEATS**2)
