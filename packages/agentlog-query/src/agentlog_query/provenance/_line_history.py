"""Every line that a file has held in git, and the version that added each."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate

from agentlog_query.provenance._git import END_OF_TIME, Version
from agentlog_query.provenance._hunks import (
    Hunk,
    find_moves,
    flatten,
    is_whole_hunk,
    kept_in_place,
    leading_generic_lines,
    weight_of,
)

# How many of the versions after a change are searched for the one that added its lines.
VERSIONS_TRIED = 3
# How git and hosts begin the subject of a commit that undoes another.
_REVERTS = ("Revert ", "Reapply ")


class LineHistory:
    """Built by undoing each version's hunks in turn, from the newest version backwards.

    The newest version's lines have the ids 0, 1, 2 and so on. Removed lines get the ids after them.
    """

    def __init__(self, keys: list[bytes], newest_first: list[Version]) -> None:
        # The key of each line id.
        self.keys = list(keys)
        self.versions: list[Version] = []
        # For each version: the ids of all its lines, and the keys of those it added, by position.
        self.lines: list[list[int]] = []
        self.added: list[dict[int, bytes]] = []
        # An added line that may really be this older one, unless a logged change wrote it.
        self.possibly_moved_from: dict[int, int] = {}
        # Top-level sessions, each with a version whose commit or pull request it made.
        self.published: set[tuple[str, int]] = set()
        # The line ids of each block that a newer version added, and may have put back.
        self._added_later: dict[tuple[bytes, ...], list[int]] = {}
        lines = list(range(len(keys)))
        for version in newest_first:
            self.versions.append(version)
            self.lines.append(lines)
            if version.is_first or not self._can_undo(version, lines):
                self.added.append(dict(enumerate(map(self.keys.__getitem__, lines))))
                break
            lines = self._undo(version, lines)
        for each in (self.versions, self.lines, self.added):
            each.reverse()
        self.authored_at = [v.commit.at if v.commit else END_OF_TIME for v in self.versions]
        # Clocks differ, and a binary search needs the times in order.
        self.committed_at = list(accumulate((v.committed_at for v in self.versions), max))
        # The version that added each line id.
        self.added_in = {self.lines[v][at]: v for v, added in enumerate(self.added) for at in added}

    def versions_since(self, time: int) -> range:
        """Return the versions that could hold a change made at that time."""
        return range(bisect_left(self.committed_at, time), len(self.versions))

    def key_at(self, version: int, position: int) -> bytes | None:
        """Return the key of a version's line, or None outside the file."""
        lines = self.lines[version]
        return self.keys[lines[position]] if 0 <= position < len(lines) else None

    def additions(self, wanted: set[bytes]) -> dict[bytes, list[tuple[int, int]]]:
        """Return each version and position at which a wanted key was added, in order."""
        found = defaultdict(list)
        for version, added in enumerate(self.added):
            for position, key in added.items():
                if key in wanted:
                    found[key].append((version, position))
        return found

    def first_version(self, line: int) -> int | None:
        """Return the version that first added a line, or None if it is older than all of them."""
        while line in self.possibly_moved_from:
            line = self.possibly_moved_from[line]
        return self.added_in.get(line)

    def _can_undo(self, version: Version, lines: list[int]) -> bool:
        """A patch does not fit a file that git stores filtered, encrypted for example."""
        key = self.keys.__getitem__
        return all(
            start is not None and list(map(key, lines[start : start + len(added)])) == added
            for start, _, added in version.hunks
        )

    def _slide_down(self, hunks: list[Hunk], lines: list[int]) -> list[Hunk]:
        """A diff may begin an added or removed block with the `}` of the one before. Fix that."""
        slid = []
        for hunk, end in zip(hunks, [*(hunk.start or 0 for hunk in hunks[1:]), len(lines)]):
            start, removed, added = hunk.start or 0, hunk.removed, hunk.added
            if not (removed and added):
                by, following = 0, range(start + len(added), end)
                for key, position in zip(leading_generic_lines(removed or added), following):
                    if key != self.keys[lines[position]]:
                        break
                    by += 1
                hunk = Hunk(start + by, removed[by:] + removed[:by], added[by:] + added[:by])
            slid.append(hunk)
        return slid

    def _undo(self, version: Version, lines: list[int]) -> list[int]:
        """Note what a version added, and return the line ids of the version before it."""
        hunks = self._slide_down(version.hunks, lines)
        removals, additions = [h.removed for h in hunks], [h.added for h in hunks]
        old, new = flatten(removals), flatten(additions)
        # The position of each item of `new`; -1 for a separator, or a line that was only moved.
        positions: list[int] = []
        for start, _, added in hunks:
            positions += [*range(start or 0, (start or 0) + len(added)), -1]
        old_ids = list(range(len(self.keys), len(self.keys) + len(old)))
        self.keys += old
        pairs: dict[int, int] = {}
        for weight, length, source, target in find_moves(old, new):
            is_whole = is_whole_hunk(new, target, length)
            if weight == 1 and not is_whole:
                # One line amid new code was written with it, even if an equal line was removed.
                continue
            pairs.update(zip(range(target, target + length), range(source, source + length)))
            is_certain = weight > 2 or (is_whole and is_whole_hunk(old, source, length))
            for step in range(length):
                line = lines[positions[target + step]]
                if is_certain:
                    old_ids[source + step], positions[target + step] = line, -1
                else:
                    self.possibly_moved_from[line] = old_ids[source + step]
        for target, source in kept_in_place(removals, additions, pairs).items():
            self.possibly_moved_from[lines[positions[target]]] = old_ids[source]
        self.added.append({position: key for position, key in zip(positions, new) if position >= 0})
        before: list[int] = []
        done = taken = 0
        for start, removed, added in hunks:
            removed_ids = old_ids[taken : taken + len(removed)]
            for line, former in zip(self._added_later.pop(tuple(removed), ()), removed_ids):
                self.possibly_moved_from.setdefault(line, former)
            before += lines[done:start] + removed_ids
            done, taken = (start or 0) + len(added), taken + len(removed) + 1
        is_revert = version.commit and version.commit.subject.startswith(_REVERTS)
        for start, _, added in hunks:
            block = range(start or 0, (start or 0) + len(added))
            if (is_revert or weight_of(added) > 2) and all(at in self.added[-1] for at in block):
                self._added_later[tuple(added)] = lines[block.start : block.stop]
        return before + lines[done:]
