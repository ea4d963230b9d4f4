"""Every place where a logged hunk could have landed, and the evidence for each."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.provenance._hunks import MOST_REPEATS, is_telling
from agentlog_query.provenance._weave import Weave
from agentlog_query.provenance._writings import Writing, Writings

# How many of the versions in which a line appears after a change may be the one it landed in.
_VERSIONS_TRIED = 3


class Rank(NamedTuple):
    """The evidence for a run, the strongest first. Less is better."""

    minus_weight: int
    replaces_other_lines: bool
    is_displaced: bool
    lateness: float
    minus_length: int
    minus_time: int
    distance: float


class Run(NamedTuple):
    """Entries from `entry` that equal a version's lines from `place`."""

    rank: Rank
    hunk: int
    version: int
    entry: int
    place: int
    length: int


class RunFinder:
    def __init__(
        self, weave: Weave, writings: Writings, appearances: dict[bytes, list[tuple[int, int]]]
    ) -> None:
        self._weave, self._writings, self._appearances = weave, writings, appearances
        self._replaced: dict[int, dict[int, frozenset[bytes]]] = {}

    def best_first(self) -> list[Run]:
        return sorted(run for hunk in range(len(self._writings.hunks)) for run in self._runs(hunk))

    def _runs(self, number: int) -> Iterator[Run]:
        writing, keys = self._writings.hunks[number], self._writings.keys
        earliest = bisect_left(self._weave.committed, writing.change.began)
        reached: dict[tuple[int, int], int] = {}
        covered = 0
        for entry in range(writing.first, writing.end):
            found = self._appearances.get(keys[entry])
            if not found or entry in self._writings.carried or (entry < covered and len(found) > 2):
                continue
            expected = (writing.hunk.start or 0) + entry - writing.first
            for version, place in _nearest(found, earliest, expected):
                if reached.get((version, place - entry), 0) <= entry:
                    run = self._run(number, version, entry, place, earliest)
                    reached[version, place - entry] = run.entry + run.length
                    if run.rank.minus_weight < -2:
                        covered = max(covered, run.entry + run.length)
                    yield run

    def _run(self, number: int, version: int, entry: int, place: int, earliest: int) -> Run:
        writing, logged = self._writings.hunks[number], self._writings.keys
        keys, lines = self._weave.keys, self._weave.lines[version]
        while place and logged[entry - 1] == keys[lines[place - 1]]:
            entry, place = entry - 1, place - 1
        length, most = 1, len(lines) - place
        while length < most and logged[entry + length] == keys[lines[place + length]]:
            length += 1
        distance = _distance(writing, entry, place)
        rank = Rank(
            -sum(map(is_telling, logged[entry : entry + length])),
            not self._replaces_the_same(writing, version, place),
            distance > 0,
            self._lateness(writing, version, earliest),
            -length,
            -writing.change.at,
            distance,
        )
        return Run(rank, number, version, entry, place, length)

    def _lateness(self, writing: Writing, version: int, earliest: int) -> float:
        """Count the commits that the change missed. Being newer than its own counts half."""
        authored, began = self._weave.authored, writing.change.began
        missed = sum(at >= began for at in authored[earliest:version][:MOST_REPEATS])
        return missed + (authored[version] < began) / 2

    def _replaces_the_same(self, writing: Writing, version: int, place: int) -> bool:
        """Tell whether a hunk's removed lines stood at a place, by git or by earlier hunks."""
        if not writing.hunk.removed:
            return False
        lines, keys = self._weave.lines[version], self._weave.keys
        after = place + writing.end - writing.first
        beside = (
            keys[lines[place - 1]] if place else None,
            keys[lines[after]] if after < len(lines) else None,
        )
        if any(key == known and is_telling(known) for key, known in zip(beside, writing.between)):
            return True
        if version not in self._replaced:
            self._replaced[version] = {}
            for start, removed, added in self._weave.versions[version].hunks:
                places = range(start or 0, (start or 0) + len(added)) if removed else ()
                self._replaced[version].update(dict.fromkeys(places, frozenset(removed)))
        replaced = self._replaced[version].get(place, frozenset())
        return any(map(is_telling, replaced.intersection(writing.hunk.removed)))


def _nearest(found: list[tuple[int, int]], earliest: int, place: int) -> Iterator[tuple[int, int]]:
    """Yield the appearances closest to a place, in the first versions that have any."""
    first = bisect_left(found, (earliest, 0))
    for _ in range(_VERSIONS_TRIED):
        if first == len(found):
            return
        version = found[first][0]
        middle, end = bisect_left(found, (version, place)), bisect_left(found, (version + 1, 0))
        yield from found[max(first, middle - MOST_REPEATS) : min(end, middle + MOST_REPEATS)]
        first = end


def _distance(writing: Writing, entry: int, place: int) -> float:
    """An unknown place is no obstacle, but no exact hit either."""
    start = writing.hunk.start
    return 0.5 if start is None else abs(start + entry - writing.first - place)
