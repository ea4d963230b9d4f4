"""Which logged change wrote each line of a weave. A logged line accounts for one line at most."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from agentlog_query.provenance._changes import Logged
from agentlog_query.provenance._hunks import BREAK, MOST_REPEATS, is_telling
from agentlog_query.provenance._partial_lines import PartialLines, fits_redacted
from agentlog_query.provenance._runs import Run, RunFinder
from agentlog_query.provenance._weave import NOW, Weave
from agentlog_query.provenance._writings import Writing, Writings

# A line this long is seldom written twice by chance.
_LONG_LINE = 16
# After missing this many commits to its file, a change was most likely discarded.
_STALE = 3
# How far apart two pieces of one hunk may lie.
_GAP = 40


class Credit(NamedTuple):
    """A change, and the number of the version in which a line of it appeared."""

    change: Logged
    version: int


def credit_lines(
    weave: Weave, changes: list[Logged], path: str, keys: list[bytes]
) -> dict[int, Credit]:
    """Return who wrote the weave's lines. Only changes with one of `keys` are considered."""
    wanted = set(filter(is_telling, set(keys)))
    writings = Writings(changes, path, wanted, PartialLines(weave))
    credits = _Matching(weave, writings, wanted).credits
    # Oldest first, so that a credit passes along a chain.
    for line, former in reversed(weave.resembles.items()):
        if line not in credits and former in credits:
            credits[line] = credits[former]
    return credits


class _Matching:
    """`credits` is by line. The longest runs of equal lines are settled first."""

    def __init__(self, weave: Weave, writings: Writings, wanted: set[bytes]) -> None:
        self.credits: dict[int, Credit] = {}
        self._weave, self._writings = weave, writings
        self._appearances = weave.appearances(wanted)
        self._used: set[int] = set()
        self._settled: dict[int, list[Run]] = {}
        self._coverages: dict[tuple[int, int], tuple[int, int]] = {}
        self._new_keys: dict[int, set[bytes]] = {}
        runs = RunFinder(weave, writings, self._appearances).best_first()
        self._slide(runs)
        doubtful = [run for run in runs if not self._settle(run)]
        for run in doubtful:
            if run.hunk in self._settled:
                self._settle(run)
        for settled in self._settled.values():
            for run in settled:
                self._spread(run, run.entry + run.length, run.place + run.length, 1)
                self._spread(run, run.entry - 1, run.place - 1, -1)
        for number, settled in self._settled.items():
            change = writings.hunks[number].change
            for beside in {number - 1, number + 1} - self._settled.keys():
                if 0 <= beside < len(writings.hunks) and writings.hunks[beside].change is change:
                    self._place_beside(beside, settled[0])

    def _slide(self, runs: list[Run]) -> None:
        """Where the file repeats a hunk's opening after its end, take that for the hunk's own."""
        weave, writings, done = self._weave, self._writings, set()
        for run in runs:
            writing = writings.hunks[run.hunk]
            by = run.entry + run.length - writing.end
            if by <= 0 or run.hunk in done:
                continue
            done.add(run.hunk)
            # A block may well open with blank lines, and so may the next.
            is_old = weave.born.get(weave.lines[run.version][run.place]) != run.version
            if any(writings.keys[writing.end : writing.end + by]) or is_old:
                writings.carried.update(range(writing.first, writing.first + by))
                writings.carried.difference_update(range(writing.end, writing.end + by))

    def _settle(self, run: Run) -> bool:
        """Credit a run's free lines if that is safe. Return False if more evidence could help."""
        lines, keys = self._weave.lines[run.version], self._writings.keys
        pairs = zip(
            range(run.entry, run.entry + run.length), lines[run.place : run.place + run.length]
        )
        free = [(entry, line) for entry, line in pairs if self._is_free(entry, line, run.version)]
        born = self._weave.born
        telling = [e for e, line in free if is_telling(keys[e]) and born.get(line) == run.version]
        if not telling:
            return True
        context = sum(e in self._writings.carried for e in range(run.entry, run.entry + run.length))
        if not self._is_convincing(run, telling, len(telling) + context):
            return False
        credit = Credit(self._writings.hunks[run.hunk].change, run.version)
        # Git may pair a new `}` with an old one. Beside an old telling line, though, it is old.
        covered = lines[run.place : run.place + run.length]
        is_all_new = not any(
            born.get(line) != run.version and is_telling(self._weave.keys[line]) for line in covered
        )
        for entry, line in free:
            if is_all_new or born.get(line) == run.version:
                self._credit(entry, line, credit)
        self._settled.setdefault(run.hunk, []).append(run)
        return True

    def _is_free(self, entry: int, line: int, version: int) -> bool:
        writings, weave = self._writings, self._weave
        if entry in self._used or entry in writings.carried:
            return False
        if writings.removed_at.get(entry, weave.authored[version]) < weave.authored[version] - 999:
            return False
        if weave.born.get(line) == version:
            return line not in self.credits
        credit = self.credits.get(line)
        return not is_telling(weave.keys[line]) and (not credit or credit.version < version)

    def _is_convincing(self, run: Run, telling: list[int], weight: int) -> bool:
        writing = self._writings.hunks[run.hunk]
        lateness, distance = run.rank.lateness, run.rank.distance
        live, found = self._coverage(run.hunk, run.version)
        # Only a branch lands this late, and it brings its hunks whole.
        if lateness >= _STALE and 4 * found < 3 * live:
            return False
        if weight > 2 or any(
            _continues(run, other) for other in self._settled.get(run.hunk, [])[:_GAP]
        ):
            return True
        keys = [self._writings.keys[entry] for entry in telling]
        is_rare = any(len(k) >= _LONG_LINE and len(self._appearances.get(k, ())) == 1 for k in keys)
        if weight == 2 and (is_rare or live <= 3):
            return True
        if run.hunk in self._settled:
            return False
        if not run.rank.replaces_other_lines:
            return True
        is_near = distance < self._drift(writing, run)
        if live > weight:
            return is_rare and lateness < 1 and writing.hunk.start is not None and is_near
        if lateness < 1:
            return is_near or is_rare
        return distance == 0 or (is_near and (is_rare or lateness < 2))

    def _coverage(self, number: int, version: int) -> tuple[int, int]:
        """Count a hunk's telling lines that were not removed by a version, and those new in it."""
        if (number, version) not in self._coverages:
            writings, weave = self._writings, self._weave
            writing, lines = writings.hunks[number], weave.lines[version]
            if version not in self._new_keys:
                self._new_keys[version] = {weave.keys[lines[p]] for p in weave.new_places[version]}
            live = [
                key
                for entry, key in enumerate(
                    writings.keys[writing.first : writing.end], writing.first
                )
                if is_telling(key)
                and writings.removed_at.get(entry, NOW) >= weave.committed[version]
                and entry not in writings.carried
            ]
            found = sum(key in self._new_keys[version] for key in live)
            self._coverages[number, version] = (len(live), found)
        return self._coverages[number, version]

    def _drift(self, writing: Writing, run: Run) -> int:
        """Return how far other edits since a change can have pushed a line of it, and one more."""
        earliest = bisect_left(self._weave.committed, writing.change.began)
        return sum(
            len(added) + len(removed)
            for version in self._weave.versions[
                max(earliest, run.version - MOST_REPEATS) : run.version + 1
            ]
            for start, removed, added in version.hunks
            if (start or 0) <= run.place
        )

    def _place_beside(self, number: int, sibling: Run) -> None:
        """Settle a hunk that lies exactly where another hunk of its change says that it should."""
        writing, other = self._writings.hunks[number], self._writings.hunks[sibling.hunk]
        if writing.hunk.start is None or other.hunk.start is None:
            return
        place = (
            sibling.place - (sibling.entry - other.first) + writing.hunk.start - other.hunk.start
        )
        lines = self._weave.lines[sibling.version][max(place, 0) : place + len(writing.hunk.added)]
        if [self._weave.keys[line] for line in lines] == writing.hunk.added:
            for entry, line in enumerate(lines, writing.first):
                is_new = self._weave.born.get(line) == sibling.version
                if is_new and self._is_free(entry, line, sibling.version):
                    self._credit(entry, line, Credit(writing.change, sibling.version))

    def _credit(self, entry: int, line: int, credit: Credit) -> None:
        self.credits[line] = credit
        self._used.add(entry)

    def _spread(self, run: Run, entry: int, place: int, step: int) -> None:
        """Go on from a run to the rest of its hunk, past lines put in or changed later."""
        writings, weave = self._writings, self._weave
        lines, change = weave.lines[run.version], writings.hunks[run.hunk].change
        doubts = 0
        while (logged := writings.keys[entry]) != BREAK and 0 <= place < len(lines) and doubts < 2:
            line = lines[place]
            key, credit = weave.keys[line], self.credits.get(line)
            if entry in self._used or weave.born.get(line) != run.version:
                return
            if credit and credit.change.at > change.at:
                place += step
            elif logged == key or fits_redacted(logged, key):
                if self._is_free(entry, line, run.version):
                    self._credit(entry, line, Credit(change, run.version))
                entry, place = entry + step, place + step
            elif entry in writings.removed_at:
                entry += step
            elif is_telling(logged) and is_telling(key) and not credit:
                entry, place, doubts = entry + step, place + step, doubts + 1
            else:
                return


def _continues(run: Run, other: Run) -> bool:
    first, second = (run, other) if run.entry < other.entry else (other, run)
    return run.version == other.version and 0 <= second.place - first.place - first.length <= _GAP
