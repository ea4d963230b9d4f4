"""Everywhere that a logged hunk could have ended up, and the evidence for each possibility."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.provenance._hunks import MAX_REPEATS, is_distinctive, weight_of
from agentlog_query.provenance._line_history import VERSIONS_TRIED, LineHistory
from agentlog_query.provenance._logged_lines import LoggedHunk, LoggedLines

# After missing this many commits to its file, a change was most likely discarded.
_MAX_MISSED_COMMITS = 3


class Candidate(NamedTuple):
    """`length` logged lines from `logged_index` that equal a version's lines from `position`.

    The evidence comes first, so that sorting puts the best candidate first.
    """

    minus_weight: int
    # Its session did not make the version's commit or pull request.
    is_unpublished: bool
    is_stale: bool
    # Nothing shows that the lines which the hunk removed stood here.
    replaces_other_lines: bool
    is_displaced: bool
    missed_commits: float
    minus_length: int
    minus_time: int
    # How far it is from where the hunk says that it is.
    distance: float
    hunk_number: int
    version: int
    logged_index: int
    position: int
    length: int


class CandidateFinder:
    def __init__(
        self, history: LineHistory, log: LoggedLines, additions: dict[bytes, list[tuple[int, int]]]
    ) -> None:
        self._history, self._log, self._additions = history, log, additions
        # For each version and position: the lines that git says were replaced there.
        self._replaced: dict[int, dict[int, frozenset[bytes]]] = {}

    def best_first(self) -> list[Candidate]:
        return sorted(each for number in range(len(self._log.hunks)) for each in self._find(number))

    def _find(self, number: int) -> Iterator[Candidate]:
        hunk = self._log.hunks[number]
        earliest = self._history.versions_since(hunk.change.began).start
        # How far the hunk has been matched: at each version and offset, and convincingly anywhere.
        reached: dict[tuple[int, int], int] = {}
        covered = 0
        for index in range(hunk.first, hunk.end):
            found = self._additions.get(self._log.keys[index])
            if not found or index in self._log.not_new or (index < covered and len(found) > 2):
                continue
            expected = (hunk.start or 0) + index - hunk.first
            for version, position in _nearest(found, earliest, expected):
                if reached.get((version, position - index), 0) <= index:
                    candidate = self._candidate(number, version, index, position, earliest)
                    end = candidate.logged_index + candidate.length
                    reached[version, position - index] = end
                    if candidate.minus_weight < -2:
                        covered = max(covered, end)
                    yield candidate

    def _candidate(
        self, number: int, version: int, index: int, position: int, earliest: int
    ) -> Candidate:
        """Widen one pair of equal lines as far as it goes in both directions."""
        hunk, logged = self._log.hunks[number], self._log.keys
        keys, lines = self._history.keys, self._history.lines[version]
        while position and logged[index - 1] == keys[lines[position - 1]]:
            index, position = index - 1, position - 1
        length, most = 1, len(lines) - position
        while length < most and logged[index + length] == keys[lines[position + length]]:
            length += 1
        # An unknown start is no obstacle, but no exact hit either.
        distance = 0.5 if hunk.start is None else abs(hunk.start + index - hunk.first - position)
        is_published = (hunk.change.top_session, version) in self._history.published
        missed = 0 if is_published else self._missed_commits(hunk, version, earliest)
        evidence = (
            -weight_of(logged[index : index + length]),
            not is_published,
            missed >= _MAX_MISSED_COMMITS,
            not self._replaces_the_same(hunk, version, position),
            distance > 0,
            missed,
            -length,
            -hunk.change.at,
            distance,
        )
        return Candidate(*evidence, number, version, index, position, length)

    def _missed_commits(self, hunk: LoggedHunk, version: int, earliest: int) -> float:
        """Count the commits made since the change without it. An amended commit counts half."""
        authored_at, began = self._history.authored_at, hunk.change.began
        missed = sum(at >= began for at in authored_at[earliest:version][:MAX_REPEATS])
        return missed + (authored_at[version] < began) / 2

    def _replaces_the_same(self, hunk: LoggedHunk, version: int, position: int) -> bool:
        """Tell whether git or earlier hunks show that a hunk's removed lines stood here."""
        if not hunk.removed:
            return False
        for beside, key in zip((position - 1, position + hunk.end - hunk.first), hunk.neighbours):
            if self._history.key_at(version, beside) == key and is_distinctive(key):
                return True
        if version not in self._replaced:
            self._replaced[version] = {}
            for start, removed, added in self._history.versions[version].hunks:
                positions = range(start or 0, (start or 0) + len(added)) if removed else ()
                self._replaced[version].update(dict.fromkeys(positions, frozenset(removed)))
        replaced = self._replaced[version].get(position, frozenset())
        return any(map(is_distinctive, replaced.intersection(hunk.removed)))


def _nearest(
    found: list[tuple[int, int]], earliest: int, position: int
) -> Iterator[tuple[int, int]]:
    """Yield the additions closest to a position, in the first versions that have any."""
    first = bisect_left(found, (earliest, 0))
    for _ in range(VERSIONS_TRIED):
        if first == len(found):
            return
        version = found[first][0]
        middle, end = bisect_left(found, (version, position)), bisect_left(found, (version + 1, 0))
        yield from found[max(first, middle - MAX_REPEATS) : min(end, middle + MAX_REPEATS)]
        first = end
