"""Finding, in the file itself, the lines of a change that the log knows only by fingerprints.

A fingerprint is one byte, so any line has it by chance one time in 256. Lines are therefore
accepted only with more evidence:

- four in a row match;
- they lie in a short gap beside such a row, at the same offset;
- a short hunk matches at its logged place;
- a short hunk matches among the few new lines that no other change explains.

A removed line is looked for only among those that were added again, because it then keeps its
first author.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

from agentlog_format.fingerprints import FingerprintedHunk, fingerprint, parse_fingerprints
from agentlog_query.provenance._changes import Logged
from agentlog_query.provenance._hunks import parse_hunks
from agentlog_query.provenance._weave import Weave

_ROW = 4
_SHORT = 8
# One line is looked for among at most this many, and each further line allows 256 times more.
_MAX_CANDIDATES = 4
# How many of the file's versions after a change may be the first to hold it.
_VERSIONS_TRIED = 3
# Stands for a line that was not found. No text file has it.
_LOST = b"\0lost"


def with_recovered_diffs(changes: list[Logged], weave: Weave) -> list[Logged]:
    """Give each change that has only fingerprints a diff of the lines that were found.

    Such a diff is for matching, not for showing: it has no white space and lacks some lines.
    """
    hunks = {c.row: parse_fingerprints(c.fingerprints) for c in changes if c.fingerprints}
    if not any(hunks.values()):
        return changes
    finder = _Finder(weave, changes)
    searches = {
        change.row: [finder.search(hunk, change.began) for hunk in hunks[change.row]]
        for change in changes
        if hunks.get(change.row)
    }
    every_search = [search for each in searches.values() for search in each]
    finder.search_among_unexplained(every_search)
    added_again = KnownBlocks(search.all_keys() for search in every_search)
    return [
        change._replace(diff=_diff(searches[change.row], added_again))
        if change.row in searches
        else change
        for change in changes
    ]


class KnownBlocks:
    """Blocks of lines, among which removed lines are looked up by their fingerprints."""

    def __init__(self, blocks: Iterable[list[bytes]]) -> None:
        self._whole: dict[bytes, list[bytes]] = {}
        self._rows: dict[bytes, list[bytes]] = {}
        for keys in blocks:
            text = bytes(map(fingerprint, keys))
            self._whole[text] = keys
            for place in range(len(keys) - _ROW + 1):
                self._rows[text[place : place + _ROW]] = keys[place : place + _ROW]

    def find(self, sought: bytes) -> list[bytes]:
        """Return a key for each fingerprint. One that is not found gets a key that no line has."""
        if len(sought) > 1 and sought in self._whole:
            return self._whole[sought]
        keys = [_LOST] * len(sought)
        for index in range(len(sought) - _ROW + 1):
            if found := self._rows.get(sought[index : index + _ROW]):
                keys[index : index + _ROW] = found
        return keys


class _Search:
    """One hunk, the versions that may hold it, and the lines found so far."""

    def __init__(self, hunk: FingerprintedHunk, versions: range) -> None:
        self.hunk, self.versions = hunk, versions
        self.keys: list[bytes | None] = [None] * len(hunk.fingerprints)

    def all_keys(self) -> list[bytes]:
        return [b"%b%d" % (_LOST, n) if key is None else key for n, key in enumerate(self.keys)]


def _diff(searches: list[_Search], added_again: KnownBlocks) -> bytes:
    removals = [added_again.find(search.hunk.removed) for search in searches]
    found = {key for removed in removals for key in removed}
    lines = []
    for search, removed in zip(searches, removals):
        start, added = search.hunk.start, search.all_keys()
        moved = (added[index] for index in search.hunk.moved if added[index] not in found)
        lines.append(b"@@" if start is None else b"@@ +%d @@" % (start + 1))
        lines += (b"-" + key for key in (*removed, *moved) if key != _LOST)
        lines += (b"+" + key for key in added)
    return b"\n".join(lines)


class _Finder:
    def __init__(self, weave: Weave, changes: list[Logged]) -> None:
        self._weave, self._changes = weave, changes
        self._fingerprints = bytes(map(fingerprint, weave.keys))
        self._versions: dict[int, tuple[bytes, dict[bytes, int]]] = {}

    def search(self, hunk: FingerprintedHunk, began: int) -> _Search:
        first = bisect_left(self._weave.committed, began)
        search = _Search(hunk, range(first, len(self._weave.versions))[:_VERSIONS_TRIED])
        for version in search.versions:
            if None in search.keys:
                for index, offset in self._offsets(hunk, version).items():
                    if search.keys[index] is None:
                        search.keys[index] = self._key(version, index + offset)
        return search

    def search_among_unexplained(self, searches: list[_Search]) -> None:
        """Find the short hunks that later edits have pushed from their place."""
        lost = [s for s in searches if len(s.keys) < _ROW and set(s.keys) == {None}]
        if not lost:
            return
        explained = {*self._logged_keys, *(key for search in searches for key in search.keys)}
        unexplained = {
            version: [
                place
                for place in self._weave.new_places[version]
                if self._key(version, place) not in explained
            ]
            for version in {version for search in lost for version in search.versions[:1]}
        }
        for search in lost:
            sought = search.hunk.fingerprints
            for version in search.versions[:1]:
                places, (text, _) = unexplained[version], self._version(version)
                if len(places) <= _MAX_CANDIDATES * 256 ** (len(sought) - 1):
                    found = [place for place in places if text.startswith(sought, place)]
                    if len(found) == 1:
                        search.keys = [self._key(version, found[0] + n) for n in range(len(sought))]

    @cached_property
    def _logged_keys(self) -> set[bytes]:
        hunks = (hunk for change in self._changes for hunk in parse_hunks(change.diff or b""))
        return {key for hunk in hunks for key in hunk.added}

    def _key(self, version: int, place: int) -> bytes:
        return self._weave.keys[self._weave.lines[version][place]]

    def _version(self, version: int) -> tuple[bytes, dict[bytes, int]]:
        """Return the fingerprints of a version's lines, and where each row of them begins."""
        if version not in self._versions:
            text = bytes(map(self._fingerprints.__getitem__, self._weave.lines[version]))
            rows = {text[place : place + _ROW]: place for place in range(len(text) - _ROW + 1)}
            self._versions[version] = text, rows
        return self._versions[version]

    def _offsets(self, hunk: FingerprintedHunk, version: int) -> dict[int, int]:
        """For each line of a hunk that a version has, return its place there minus its index."""
        sought, (text, rows) = hunk.fingerprints, self._version(version)

        def matching(indexes: range, offset: int) -> dict[int, int]:
            within = (index for index in indexes if 0 <= index + offset < len(text))
            return {index: offset for index in within if text[index + offset] == sought[index]}

        offsets: dict[int, int] = {}
        if hunk.start is not None and len(sought) <= _SHORT:
            in_place = matching(range(len(sought)), hunk.start)
            offsets = in_place if 2 * len(in_place) >= len(sought) else {}
        for index in range(len(sought) - _ROW + 1):
            row = sought[index : index + _ROW]
            # Empty lines and closing brackets recur, so a row of them says little.
            if row in rows and len(set(row)) > 2:
                offsets.update(dict.fromkeys(range(index, index + _ROW), rows[row] - index))
        for is_found, indexes in groupby(range(len(sought)), frozenset(offsets).__contains__):
            gap = list(indexes)
            if not is_found and len(gap) <= _SHORT:
                for neighbour in (gap[0] - 1, gap[-1] + 1):
                    if neighbour in offsets:
                        offsets.update(matching(range(gap[0], gap[-1] + 1), offsets[neighbour]))
        return offsets
