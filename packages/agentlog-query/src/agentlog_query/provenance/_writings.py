"""The lines that logged changes wrote, and when later ones removed them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agentlog_query.provenance._changes import Logged
from agentlog_query.provenance._hunks import (
    BREAK,
    MOST_REPEATS,
    Hunk,
    find_moves,
    flatten,
    kept_in_place,
    opening_fillers,
)
from agentlog_query.provenance._partial_lines import MARKER, PartialLines

# How many of its session's latest removals a change may be pasting or undoing.
_REMEMBERED_HUNKS = 20


class Writing(NamedTuple):
    """A hunk, whose added lines are `Writings.keys[first:end]`.

    A diff may open a new block with the `}` of the one before, and leave out its own. Such an
    opening is repeated after `end`, as carried entries, until the file shows which is new.
    """

    change: Logged
    hunk: Hunk
    first: int
    end: int
    # The lines before and after those that it removed, if an earlier hunk wrote them.
    between: tuple[bytes, bytes]


class Writings:
    """All added lines in one list, oldest first. A line's place in it is its entry."""

    def __init__(
        self, changes: Iterable[Logged], path: str, wanted: set[bytes], partial: PartialLines
    ) -> None:
        self.keys = [BREAK]
        self.hunks: list[Writing] = []
        # Entries that a change only moved, re-indented or put back.
        self.carried: set[int] = set()
        self.removed_at: dict[int, int] = {}
        self._wanted = wanted
        self._entries: dict[bytes, list[tuple[int, str]]] = defaultdict(list)
        self._cut: dict[str, list[tuple[list[bytes], dict[int, int]]]] = defaultdict(list)
        for change in changes:
            if change.diff:
                hunks = partial.hunks_of(change.diff, change.began)
                if not all(
                    wanted.isdisjoint(h.added) and wanted.isdisjoint(h.removed) for h in hunks
                ):
                    self._add(change, hunks)
            elif change.op == "deleted" and change.name == path:
                for entries in self._entries.values():
                    self.removed_at.update((entry, change.at) for entry, _ in entries)
                self._entries.clear()

    def _add(self, change: Logged, hunks: list[Hunk]) -> None:
        spares = [[] if hunk.removed else opening_fillers(hunk.added) for hunk in hunks]
        blocks = [hunk.added + spare for hunk, spare in zip(hunks, spares)]
        old, new = flatten([hunk.removed for hunk in hunks]), flatten(blocks)
        base = first = len(self.keys)
        self.keys += new
        pairs = {
            move.new + step: move.old + step
            for move in find_moves(old, new)
            for step in range(move.length)
        }
        pairs.update(kept_in_place([h.removed for h in hunks], blocks, pairs))
        # Two secrets have one marker.
        pairs = {target: source for target, source in pairs.items() if MARKER not in new[target]}
        self.carried.update(base + target for target in pairs)
        self._put_back(change.session, new, base)
        for source in pairs.values():
            old[source] = BREAK
        removed = self._remove(change, old)
        if len(old) > len(hunks):
            self._cut[change.session].append((old, removed))
        place = 0
        for hunk, spare in zip(hunks, spares):
            end = first + len(hunk.added)
            opening, closing = removed.get(place), removed.get(place + len(hunk.removed) - 1)
            place += len(hunk.removed) + 1
            if hunk.added:
                before = self.keys[opening - 1] if opening else BREAK
                after = self.keys[closing + 1] if closing else BREAK
                self.hunks.append(Writing(change, hunk, first, end, (before, after)))
                self.carried.update(range(end, end + len(spare)))
            first = end + len(spare) + 1
        for entry, key in enumerate(new, base):
            if key in self._wanted and entry not in self.carried:
                self._entries[key].append((entry, change.session))

    def _put_back(self, session: str, new: list[bytes], base: int) -> None:
        """Lines that a session removed and now adds are still their first author's."""
        for old, entries in self._cut[session][-_REMEMBERED_HUNKS:]:
            for weight, length, source, target in list(find_moves(old, new)):
                is_whole = new[target - 1] == new[target + length] == BREAK
                if (weight > 2 or is_whole) and MARKER not in b"".join(
                    new[target : target + length]
                ):
                    for step in range(length):
                        old[source + step] = BREAK
                        entry = entries.get(source + step)
                        if entry is not None:
                            self.removed_at.pop(entry, None)
                            self._entries[self.keys[entry]].append((entry, session))
                        self.carried.add(base + target + step)

    def _remove(self, change: Logged, old: list[bytes]) -> dict[int, int]:
        """Mark the entries that the removed lines most likely were, and return them by place."""
        keys, found = self.keys, {}
        for place, key in enumerate(old):
            entries = self._entries.get(key)
            if not entries or place in found:
                continue
            entries[-MOST_REPEATS:] = live = [
                each for each in entries[-MOST_REPEATS:] if each[0] not in self.removed_at
            ]
            before, after = old[place - 1], old[place + 1]
            ranked = [
                (
                    (keys[entry - 1] == before != BREAK) + (keys[entry + 1] == after != BREAK),
                    session == change.session,
                    entry,
                )
                for entry, session in live
            ]
            if not ranked:
                continue
            neighbours, _, entry = max(ranked)
            if not neighbours and len(live) > 1 and keys[entry - 1] != keys[entry + 1]:
                continue
            found[place] = entry
            for direction in (-1, 1):
                step = direction
                while keys[entry + step] == old[place + step] != BREAK:
                    if place + step in found or entry + step in self.carried:
                        break
                    found[place + step] = entry + step
                    step += direction
            self.removed_at.setdefault(entry, change.at)
        for entry in found.values():
            self.removed_at.setdefault(entry, change.at)
        return found
