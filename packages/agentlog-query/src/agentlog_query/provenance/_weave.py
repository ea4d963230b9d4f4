"""Every line that a file has held in git, and the version in which each appeared."""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate

from agentlog_query.provenance._git import Version
from agentlog_query.provenance._hunks import (
    BREAK,
    Hunk,
    find_moves,
    flatten,
    kept_in_place,
    opening_fillers,
)

NOW = 1 << 62


class Weave:
    """A line is a number that it keeps while it is moved or re-indented.

    The newest lines are numbered from 0 in their order. Versions are numbered oldest first.
    """

    def __init__(self, keys: list[bytes], newest_first: list[Version]) -> None:
        self.keys = list(keys)
        self.versions: list[Version] = []
        # For each version: all its lines, and the places of those that are new in it.
        self.lines: list[list[int]] = []
        self.new_places: list[list[int]] = []
        # A new line that may be an old one, unless a logged change wrote it.
        self.resembles: dict[int, int] = {}
        lines = list(range(len(keys)))
        for version in newest_first:
            self.versions.append(version)
            self.lines.append(lines)
            if version.is_first or not self._fits(version, lines):
                self.new_places.append(list(range(len(lines))))
                break
            lines = self._undo(version, lines)
        for each in (self.versions, self.lines, self.new_places):
            each.reverse()
        commits = [version.commit for version in self.versions]
        self.authored = [commit.at if commit else NOW for commit in commits]
        self.committed = list(accumulate((c.committed_at if c else NOW for c in commits), max))
        self.born = {
            lines[place]: number
            for number, (lines, places) in enumerate(zip(self.lines, self.new_places))
            for place in places
        }

    def appearances(self, wanted: set[bytes]) -> dict[bytes, list[tuple[int, int]]]:
        """Return the version and place of each new line with a wanted key, in order."""
        found, keys = defaultdict(list), self.keys
        for number, (lines, places) in enumerate(zip(self.lines, self.new_places)):
            for place in places:
                if (key := keys[lines[place]]) in wanted:
                    found[key].append((number, place))
        return found

    def first_version(self, line: int) -> int | None:
        """Return the version that brought a line in; None if it is older than all of them."""
        while line in self.resembles:
            line = self.resembles[line]
        return self.born.get(line)

    def _fits(self, version: Version, lines: list[int]) -> bool:
        """A patch does not fit a file that git stores filtered, encrypted for example."""
        key = self.keys.__getitem__
        return all(
            start is not None and list(map(key, lines[start : start + len(added)])) == added
            for start, _, added in version.hunks
        )

    def _slid(self, hunks: list[Hunk], lines: list[int]) -> list[Hunk]:
        """A diff may open a new or removed block with the `}` of the one before. Mend that."""
        slid = []
        for hunk, end in zip(hunks, [*(hunk.start or 0 for hunk in hunks[1:]), len(lines)]):
            start, removed, added = hunk.start or 0, hunk.removed, hunk.added
            if not (removed and added):
                by = 0
                for key, place in zip(
                    opening_fillers(removed or added), range(start + len(added), end)
                ):
                    if key != self.keys[lines[place]]:
                        break
                    by += 1
                hunk = Hunk(start + by, removed[by:] + removed[:by], added[by:] + added[:by])
            slid.append(hunk)
        return slid

    def _undo(self, version: Version, lines: list[int]) -> list[int]:
        hunks = self._slid(version.hunks, lines)
        removals, additions = [h.removed for h in hunks], [h.added for h in hunks]
        old, new = flatten(removals), flatten(additions)
        places: list[int] = []
        for start, _, added in hunks:
            places += [*range(start or 0, (start or 0) + len(added)), -1]
        former = list(range(len(self.keys), len(self.keys) + len(old)))
        self.keys += old
        pairs: dict[int, int] = {}
        for weight, length, source, target in find_moves(old, new):
            is_whole = new[target - 1] == new[target + length] == BREAK
            if weight == 1 and not is_whole:
                # One line amid new code was written with it, though an equal one went elsewhere.
                continue
            pairs.update(zip(range(target, target + length), range(source, source + length)))
            for step in range(length):
                line = lines[places[target + step]]
                if weight > 2 or (is_whole and old[source - 1] == old[source + length] == BREAK):
                    former[source + step], places[target + step] = line, -1
                else:
                    self.resembles[line] = former[source + step]
        for target, source in kept_in_place(removals, additions, pairs).items():
            self.resembles[lines[places[target]]] = former[source]
        self.new_places.append([place for place in places if place >= 0])
        before: list[int] = []
        done = taken = 0
        for start, removed, added in hunks:
            before += lines[done:start] + former[taken : taken + len(removed)]
            done, taken = (start or 0) + len(added), taken + len(removed) + 1
        return before + lines[done:]
