"""Code that came from another file belongs to whoever wrote it there, and not to the mover."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cache
from typing import NamedTuple

from agentlog_format.fingerprints import parse_fingerprints, squeeze
from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._fingerprinted import KnownBlocks, with_recovered_diffs
from agentlog_query.provenance._git import Version, removals
from agentlog_query.provenance._hunks import (
    SEPARATOR,
    Hunk,
    find_moves,
    flatten,
    is_distinctive,
    parse_hunks,
    weight_of,
)
from agentlog_query.provenance._line_history import LineHistory
from agentlog_query.provenance._matching import credit_lines

# Fewer distinctive lines than this are often equal by chance.
_MIN_WEIGHT = 3
# Reading a whole commit is slow, so only those that left the most lines unexplained are read.
_COMMITS_READ = 30
# How many files in turn a block is followed through.
_MAX_HOPS = 3
# The session's changes just before and after one, among which the other half of a move would be.
_NEIGHBOURS = """
    SELECT path, at, CAST(diff AS BLOB), fingerprints FROM file_change WHERE rowid IN (
        SELECT * FROM (SELECT rowid FROM file_change WHERE session_id = ?1 AND rowid < ?2
            ORDER BY rowid DESC LIMIT 12)
        UNION ALL SELECT * FROM (SELECT rowid FROM file_change WHERE session_id = ?1 AND rowid > ?2
            ORDER BY rowid LIMIT 12))
        AND path != ?3 AND coalesce(lines_removed, 9) > 1 AND coalesce(diff, fingerprints) NOTNULL
"""
# Equals no line of a file or a log.
_NO_LINE = b"\n\n"

Authors = list["StoredChange | None"]
# Given a path and a time: the history of that file up to its last commit before, and its changes.
_FileAsOf = Callable[[str, int], tuple[LineHistory, list[StoredChange]]]


class _Removal(NamedTuple):
    """The lines taken out of another file, as `flatten` lists them, and about when."""

    path: str
    keys: list[bytes]
    at: int


class MovesBetweenFiles:
    """Its methods correct `authors` in place. That list has an item for each of `keys`."""

    def __init__(self, finder: ChangeFinder, as_committed: _FileAsOf) -> None:
        self._as_committed = as_committed
        self._db, self._top = finder.warehouse.db, finder.checkout.top
        renames = cache(finder.renames)
        self._changes_to = cache(lambda path: finder.through_renames([path], renames())[1])

    def follow_logged(
        self, keys: list[bytes], authors: Authors, rows: Container[int], hops: int = _MAX_HOPS
    ) -> None:
        """Find the first authors of lines that a session added here and removed elsewhere.

        Only the changes with these `rows` are looked at.
        """
        written: dict[StoredChange, list[int]] = defaultdict(list)
        for number, change in enumerate(authors):
            if change and change.row in rows:
                written[change].append(number)
        for change, numbers in written.items():
            for removal in self._logged_removals(change, [keys[number] for number in numbers]):
                self._reassign(keys, authors, numbers, change.hunks(), removal, hops)

    def follow_committed(
        self, keys: list[bytes], authors: Authors, lines: list[int], history: LineHistory
    ) -> None:
        """The same for the lines with no author that a commit added here and removed elsewhere."""
        unexplained: dict[int, list[int]] = defaultdict(list)
        for number in lines:
            if (first := history.first_version(number)) is not None:
                unexplained[first].append(number)
        sizes = {v: weight_of(keys[n] for n in numbers) for v, numbers in unexplained.items()}
        largest = sorted((v for v in sizes if sizes[v] > 1), key=lambda v: -sizes[v])
        chosen = {history.versions[v].commit: v for v in largest[:_COMMITS_READ]}
        names = {name for v in history.versions for name in (v.path, v.renamed_from) if name}
        for commit, path, hunks in removals(self._top, list(chosen), names):
            version, numbers = history.versions[chosen[commit]], unexplained[chosen[commit]]
            removal = _Removal(path, flatten(h.removed for h in hunks), version.committed_at)
            self._reassign(keys, authors, numbers, version.hunks, removal, _MAX_HOPS)

    def _logged_removals(self, change: StoredChange, keys: list[bytes]) -> Iterator[_Removal]:
        sought = {b"-" + key for key in keys if is_distinctive(key)}
        rows = self._db.execute(_NEIGHBOURS, (change.session, change.row, change.name))
        for path, at, diff, fingerprints in rows.fetchall():
            if diff is None:
                pasted = KnownBlocks(hunk.added for hunk in change.hunks())
                found = (pasted.find(hunk.removed) for hunk in parse_fingerprints(fingerprints))
                yield _Removal(path, flatten(found), at)
            elif not sought.isdisjoint(squeeze(diff).split(b"\n")):
                yield _Removal(path, flatten(hunk.removed for hunk in parse_hunks(diff)), at)

    def _reassign(
        self,
        keys: list[bytes],
        authors: Authors,
        numbers: list[int],
        pasted: list[Hunk],
        removal: _Removal,
        hops: int,
    ) -> None:
        """Give the lines `numbers`, which `pasted` added, the authors they had in `removal`."""
        old = removal.keys
        if not any(map(is_distinctive, set(old).intersection(keys[number] for number in numbers))):
            return
        moves = list(find_moves(old, flatten([hunk.added for hunk in pasted])))
        is_whole = any(m.weight > 1 and m.weight == weight_of(old) for m in moves)
        if not (is_whole or any(move.weight >= _MIN_WEIGHT for move in moves)):
            return
        moved = flatten([old[m.old : m.old + m.length] for m in sorted(moves, key=lambda m: m.old)])
        origins = self._origins(moved, removal, hops)
        own = [SEPARATOR] * (numbers[-1] + 1 - numbers[0])
        for number in numbers:
            own[number - numbers[0]] = keys[number]
        # A moved `}` whose neighbours have changed since cannot be told from one the mover wrote.
        if sum(move.length for move in moves) * 2 > sum(len(hunk.added) for hunk in pasted):
            for number in numbers:
                authors[number] = authors[number] if is_distinctive(keys[number]) else None
        for _, length, source, target in find_moves(moved, own):
            first = numbers[0] + target
            authors[first : first + length] = origins[source : source + length]

    def _origins(self, keys: list[bytes], removal: _Removal, hops: int) -> Authors:
        """Return who had written some lines of a file, by the time that they were taken out."""
        path, own = removal.path, [_NO_LINE if key == SEPARATOR else key for key in keys]
        earlier = [change for change in self._changes_to(path) if change.at < removal.at]
        if not (hops and earlier):
            return [None] * len(keys)
        history = LineHistory(own, [Version(None, [Hunk(0, [], own)], path)])
        credits = credit_lines(history, with_recovered_diffs(earlier, history), path, own)
        authors = [credits[n].change if n in credits else None for n in range(len(own))]
        # The logs alone explain whole hunks. Single lines need the file's commits too.
        if any(is_distinctive(key) and not author for key, author in zip(keys, authors)):
            history, changes = self._as_committed(path, removal.at)
            committed = history.keys[: len(history.lines[-1])] if history.lines else []
            credits = credit_lines(history, changes, path, keys)
            for _, length, source, target in find_moves(committed, keys):
                for step in range(length):
                    credit = credits.get(source + step)
                    authors[target + step] = credit.change if credit else None
        self.follow_logged(own, authors, {change.row for change in authors if change}, hops - 1)
        return authors
