"""Finding, in the file itself, the lines of a change that the log knows only by fingerprints.

A fingerprint is one byte, so any line has it by chance one time in 256. Lines are therefore
accepted only with more evidence:

- a *window* of four consecutive lines matches;
- they lie in a short gap beside such a window, at the same offset;
- a short hunk matches at its logged position;
- a short hunk matches among the few new lines that no other change explains.

A removed line is looked for only among those that were added again, because it then keeps its
first author.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import groupby

from agentlog_format.fingerprints import FingerprintedHunk, fingerprint, parse_fingerprints
from agentlog_query.provenance._changes import StoredChange
from agentlog_query.provenance._hunks import added_keys
from agentlog_query.provenance._line_history import VERSIONS_TRIED, LineHistory

_WINDOW = 4
_SHORT = 8
# One line is looked for among at most this many, and each further line allows 256 times more.
_MAX_CANDIDATES = 4
# Stands for a line that was not found. No text file has it.
_NOT_FOUND = b"\0lost"


def with_recovered_diffs(changes: list[StoredChange], history: LineHistory) -> list[StoredChange]:
    """Give each change that has only fingerprints a diff of the lines that were found.

    Such a diff is for matching, not for showing: it has no white space and lacks some lines.
    """
    if not any(change.fingerprints for change in changes):
        return changes
    finder = _FingerprintFinder(history)
    searches = {
        change.row: [finder.search(hunk, change.began) for hunk in hunks]
        for change in changes
        if (hunks := parse_fingerprints(change.fingerprints or ""))
    }
    every_search = [search for each in searches.values() for search in each]
    finder.search_unexplained(every_search, changes)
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
        self._windows: dict[bytes, list[bytes]] = {}
        for keys in blocks:
            text = bytes(map(fingerprint, keys))
            self._whole[text] = keys
            for position in range(len(keys) - _WINDOW + 1):
                window = slice(position, position + _WINDOW)
                self._windows[text[window]] = keys[window]

    def find(self, sought: bytes) -> list[bytes]:
        """Return a key for each fingerprint. One that is not found gets a key that no line has."""
        if len(sought) > 1 and sought in self._whole:
            return self._whole[sought]
        keys = [_NOT_FOUND] * len(sought)
        for index in range(len(sought) - _WINDOW + 1):
            if found := self._windows.get(sought[index : index + _WINDOW]):
                keys[index : index + _WINDOW] = found
        return keys


class _HunkSearch:
    """One hunk, the versions that may hold it, and the lines found so far."""

    def __init__(self, hunk: FingerprintedHunk, versions: range) -> None:
        self.hunk, self.versions = hunk, versions
        self.keys: list[bytes | None] = [None] * len(hunk.fingerprints)

    def all_keys(self) -> list[bytes]:
        return [
            b"%b%d" % (_NOT_FOUND, n) if key is None else key for n, key in enumerate(self.keys)
        ]


def _diff(searches: list[_HunkSearch], added_again: KnownBlocks) -> bytes:
    removals = [added_again.find(search.hunk.removed) for search in searches]
    found = {key for removed in removals for key in removed}
    lines = []
    for search, removed in zip(searches, removals):
        start, added = search.hunk.start, search.all_keys()
        moved = (added[index] for index in search.hunk.moved if added[index] not in found)
        lines.append(b"@@" if start is None else b"@@ +%d @@" % (start + 1))
        lines += (b"-" + key for key in (*removed, *moved) if key != _NOT_FOUND)
        lines += (b"+" + key for key in added)
    return b"\n".join(lines)


class _FingerprintFinder:
    def __init__(self, history: LineHistory) -> None:
        self._history = history
        self._fingerprints = bytes(map(fingerprint, history.keys))
        self._version = cache(self._read_version)

    def search(self, hunk: FingerprintedHunk, began: int) -> _HunkSearch:
        search = _HunkSearch(hunk, self._history.versions_since(began)[:VERSIONS_TRIED])
        for version in search.versions:
            if None in search.keys:
                for index, offset in self._offsets(hunk, version).items():
                    if search.keys[index] is None:
                        search.keys[index] = self._history.key_at(version, index + offset)
        return search

    def search_unexplained(self, searches: list[_HunkSearch], changes: list[StoredChange]) -> None:
        """Find the short hunks that later edits have pushed from their position."""
        missing = [s for s in searches if len(s.keys) < _WINDOW and set(s.keys) == {None}]
        if not missing:
            return
        explained = {key for search in searches for key in search.keys}
        explained.update(key for change in changes for key in added_keys(change.diff))

        @cache
        def unexplained(version: int) -> list[int]:
            return [at for at, key in self._history.added[version].items() if key not in explained]

        for search in (each for each in missing if each.versions):
            sought, version = search.hunk.fingerprints, search.versions[0]
            positions, (text, _) = unexplained(version), self._version(version)
            if len(positions) > _MAX_CANDIDATES * 256 ** (len(sought) - 1):
                continue
            found = [position for position in positions if text.startswith(sought, position)]
            if len(found) == 1:
                lines = self._history.lines[version][found[0] : found[0] + len(sought)]
                search.keys = [self._history.keys[line] for line in lines]

    def _read_version(self, version: int) -> tuple[bytes, dict[bytes, int]]:
        """Return the fingerprints of a version's lines, and where each window of them begins."""
        text = bytes(map(self._fingerprints.__getitem__, self._history.lines[version]))
        return text, {text[at : at + _WINDOW]: at for at in range(len(text) - _WINDOW + 1)}

    def _offsets(self, hunk: FingerprintedHunk, version: int) -> dict[int, int]:
        """For each line of a hunk that a version has, return its position there minus its index."""
        sought, (text, windows) = hunk.fingerprints, self._version(version)

        def matching(indexes: range, offset: int) -> dict[int, int]:
            within = (index for index in indexes if 0 <= index + offset < len(text))
            return {index: offset for index in within if text[index + offset] == sought[index]}

        offsets: dict[int, int] = {}
        if hunk.start is not None and len(sought) <= _SHORT:
            in_place = matching(range(len(sought)), hunk.start)
            offsets = in_place if 2 * len(in_place) >= len(sought) else {}
        for index in range(len(sought) - _WINDOW + 1):
            window = sought[index : index + _WINDOW]
            # Empty lines and closing brackets recur, so a window of them says little.
            if window in windows and len(set(window)) > 2:
                offsets |= dict.fromkeys(range(index, index + _WINDOW), windows[window] - index)
        for is_found, indexes in groupby(range(len(sought)), frozenset(offsets).__contains__):
            gap = list(indexes)
            if not is_found and len(gap) <= _SHORT:
                for neighbour in (gap[0] - 1, gap[-1] + 1):
                    if neighbour in offsets:
                        offsets.update(matching(range(gap[0], gap[-1] + 1), offsets[neighbour]))
        return offsets
