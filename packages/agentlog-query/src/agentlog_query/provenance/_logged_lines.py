"""The lines that logged changes added, and when later changes removed them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agentlog_query.provenance._changes import StoredChange
from agentlog_query.provenance._hunks import (
    MAX_REPEATS,
    SEPARATOR,
    Hunk,
    find_moves,
    flatten,
    is_whole_hunk,
    kept_in_place,
    leading_generic_lines,
)
from agentlog_query.provenance._partial_lines import MARKER, PartialLines

# How many of its session's latest removals a change may be pasting or undoing.
_REMEMBERED_REMOVALS = 20


class LoggedHunk(NamedTuple):
    """A hunk of a logged change, whose added lines are `LoggedLines.keys[first:end]`.

    A diff may begin a new block with the `}` of the one before, and leave out the block's own. So
    such leading lines are repeated after `end`, as not new, until the file shows which copy is.
    """

    change: StoredChange
    start: int | None
    removed: list[bytes]
    first: int
    end: int
    # The lines before and after those that it removed, if an earlier hunk added them.
    neighbours: tuple[bytes, bytes]


class LoggedLines:
    """The added lines of all changes in one list, oldest first."""

    def __init__(
        self, changes: Iterable[StoredChange], path: str, wanted: set[bytes], partial: PartialLines
    ) -> None:
        self.keys = [SEPARATOR]
        self.hunks: list[LoggedHunk] = []
        # The indexes of lines that a change only moved, re-indented or put back.
        self.not_new: set[int] = set()
        self.removed_at: dict[int, int] = {}
        self._wanted = wanted
        # For each wanted key: the index of each line that has it, with the session that added it.
        self._by_key: dict[bytes, list[tuple[int, str]]] = defaultdict(list)
        # For each session: the lines that each change removed, with what `_remove` returned.
        self._removals: dict[str, list[tuple[list[bytes], dict[int, int]]]] = defaultdict(list)
        for change in changes:
            if change.diff:
                hunks = partial.hunks_of(change.diff, change.began)
                if not all(wanted.isdisjoint(hunk.added + hunk.removed) for hunk in hunks):
                    self._add(change, hunks)
            elif change.op == "deleted" and change.name == path:
                for lines in self._by_key.values():
                    self.removed_at.update((index, change.at) for index, _ in lines)
                self._by_key.clear()

    def _add(self, change: StoredChange, hunks: list[Hunk]) -> None:
        repeats = [[] if hunk.removed else leading_generic_lines(hunk.added) for hunk in hunks]
        blocks = [hunk.added + repeat for hunk, repeat in zip(hunks, repeats)]
        old, new = flatten([hunk.removed for hunk in hunks]), flatten(blocks)
        base = first = len(self.keys)
        self.keys += new
        pairs = {
            move.new + step: move.old + step
            for move in find_moves(old, new)
            for step in range(move.length)
        }
        pairs.update(kept_in_place([h.removed for h in hunks], blocks, pairs))
        # Redacted lines can be equal where the real ones are not.
        pairs = {target: source for target, source in pairs.items() if MARKER not in new[target]}
        self.not_new.update(base + target for target in pairs)
        self._put_back(change.session, new, base)
        for source in pairs.values():
            old[source] = SEPARATOR
        removed = self._remove(change, old)
        if len(old) > len(hunks):
            self._removals[change.session].append((old, removed))
        offset = 0
        for hunk, repeat in zip(hunks, repeats):
            end = first + len(hunk.added)
            opening, closing = removed.get(offset), removed.get(offset + len(hunk.removed) - 1)
            offset += len(hunk.removed) + 1
            if hunk.added:
                before = self.keys[opening - 1] if opening else SEPARATOR
                after = self.keys[closing + 1] if closing else SEPARATOR
                logged = LoggedHunk(change, hunk.start, hunk.removed, first, end, (before, after))
                self.hunks.append(logged)
                self.not_new.update(range(end, end + len(repeat)))
            first = end + len(repeat) + 1
        for index, key in enumerate(new, base):
            if key in self._wanted and index not in self.not_new:
                self._by_key[key].append((index, change.session))

    def _put_back(self, session: str, new: list[bytes], base: int) -> None:
        """Lines that a session removed and now adds again still belong to their first author."""
        for old, indexes in self._removals[session][-_REMEMBERED_REMOVALS:]:
            for weight, length, source, target in list(find_moves(old, new)):
                is_certain = weight > 2 or is_whole_hunk(new, target, length)
                if is_certain and MARKER not in b"".join(new[target : target + length]):
                    for step in range(length):
                        old[source + step] = SEPARATOR
                        if (index := indexes.get(source + step)) is not None:
                            self.removed_at.pop(index, None)
                            self._by_key[self.keys[index]].append((index, session))
                        self.not_new.add(base + target + step)

    def _remove(self, change: StoredChange, old: list[bytes]) -> dict[int, int]:
        """Mark the logged lines that `old` most likely holds. Map its offsets to their indexes."""
        keys, found = self.keys, {}
        for offset, key in enumerate(old):
            lines = self._by_key.get(key)
            if not lines or offset in found:
                continue
            live = [each for each in lines[-MAX_REPEATS:] if each[0] not in self.removed_at]
            lines[-MAX_REPEATS:] = live
            if not live:
                continue
            before, after = old[offset - 1], old[offset + 1]
            equal_neighbours, _, index = max(
                (
                    (keys[each - 1] == before != SEPARATOR)
                    + (keys[each + 1] == after != SEPARATOR),
                    session == change.session,
                    each,
                )
                for each, session in live
            )
            if not equal_neighbours and len(live) > 1 and keys[index - 1] != keys[index + 1]:
                continue
            found[offset] = index
            for direction in (-1, 1):
                step = direction
                while keys[index + step] == old[offset + step] != SEPARATOR:
                    if offset + step in found or index + step in self.not_new:
                        break
                    found[offset + step] = index + step
                    step += direction
            self.removed_at.setdefault(index, change.at)
        for index in found.values():
            self.removed_at.setdefault(index, change.at)
        return found
