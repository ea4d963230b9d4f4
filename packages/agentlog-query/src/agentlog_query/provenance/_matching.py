"""Deciding which logged change wrote each line. One logged line accounts for one line at most."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from agentlog_query.provenance._candidates import Candidate, CandidateFinder
from agentlog_query.provenance._changes import StoredChange
from agentlog_query.provenance._git import END_OF_TIME
from agentlog_query.provenance._hunks import MAX_REPEATS, SEPARATOR, is_distinctive
from agentlog_query.provenance._line_history import LineHistory
from agentlog_query.provenance._logged_lines import LoggedLines
from agentlog_query.provenance._partial_lines import PartialLines, fits_redacted

# A line this long is seldom written twice by chance.
_LONG_LINE = 16
# How far apart two pieces of one hunk may lie.
_MAX_GAP = 40


class Credit(NamedTuple):
    """The change that wrote a line, and the number of the version that added the line."""

    change: StoredChange
    version: int


def credit_lines(
    history: LineHistory, changes: list[StoredChange], path: str, keys: list[bytes]
) -> dict[int, Credit]:
    """Return the credit for each line id that has one. Only changes with one of `keys` count."""
    wanted = set(filter(is_distinctive, set(keys)))
    log = LoggedLines(changes, path, wanted, PartialLines(history))
    credits = _Matching(history, log, wanted).credits
    # Oldest first, so that a credit follows a line through several moves.
    for line, former in reversed(history.possibly_moved_from.items()):
        if line not in credits and former in credits:
            credits[line] = credits[former]
    return credits


class _Matching:
    """Accepts candidates, the best first, and leaves the result in `credits`."""

    def __init__(self, history: LineHistory, log: LoggedLines, wanted: set[bytes]) -> None:
        self.credits: dict[int, Credit] = {}
        self._history, self._log = history, log
        self._additions = history.additions(wanted)
        self._used_indexes: set[int] = set()
        # By the number of their hunk.
        self._accepted: dict[int, list[Candidate]] = {}
        self._coverage = cache(self._count_coverage)
        self._added_keys = cache(lambda version: set(history.added[version].values()))
        candidates = CandidateFinder(history, log, self._additions).best_first()
        self._slide_down(candidates)
        doubtful = [candidate for candidate in candidates if not self._decide(candidate)]
        for candidate in doubtful:
            if candidate.hunk_number in self._accepted:
                self._decide(candidate)
        for accepted in self._accepted.values():
            for candidate in accepted:
                self._extend(candidate, candidate.length, step=1)
                self._extend(candidate, -1, step=-1)
        for number, accepted in self._accepted.items():
            change = log.hunks[number].change
            for beside in {number - 1, number + 1} - self._accepted.keys():
                if 0 <= beside < len(log.hunks) and log.hunks[beside].change is change:
                    self._match_by_offset(beside, accepted[0])

    def _slide_down(self, candidates: list[Candidate]) -> None:
        """If the file repeats a hunk's leading lines after its end, take those as the new ones."""
        history, log, done = self._history, self._log, set()
        for each in candidates:
            hunk = log.hunks[each.hunk_number]
            by = each.logged_index + each.length - hunk.end
            if by <= 0 or each.hunk_number in done:
                continue
            done.add(each.hunk_number)
            # Blank lines prove nothing: a block may well begin with them, and so may the next.
            is_old = each.position not in history.added[each.version]
            if any(log.keys[hunk.end : hunk.end + by]) or is_old:
                log.not_new.update(range(hunk.first, hunk.first + by))
                log.not_new.difference_update(range(hunk.end, hunk.end + by))

    def _decide(self, candidate: Candidate) -> bool:
        """Credit a candidate's free lines if that is safe. Return False if it is still in doubt."""
        log, version, added_in = self._log, candidate.version, self._history.added_in
        indexes = range(candidate.logged_index, candidate.logged_index + candidate.length)
        position = candidate.position
        lines = self._history.lines[version][position : position + candidate.length]
        free = [(i, line) for i, line in zip(indexes, lines) if self._is_free(i, line, version)]
        new_keys = [log.keys[index] for index, line in free if added_in.get(line) == version]
        distinctive = list(filter(is_distinctive, new_keys))
        if not distinctive:
            return True
        weight = len(distinctive) + len(log.not_new.intersection(indexes))
        if not self._is_convincing(candidate, distinctive, weight):
            return False
        # Git may take a new `}` for an old one. Beside an old distinctive line, though, it is old.
        is_all_new = not any(
            added_in.get(line) != version and is_distinctive(self._history.keys[line])
            for line in lines
        )
        credit = Credit(log.hunks[candidate.hunk_number].change, version)
        for index, line in free:
            if is_all_new or added_in.get(line) == version:
                self._credit(index, line, credit)
        self._accepted.setdefault(candidate.hunk_number, []).append(candidate)
        return True

    def _is_free(self, index: int, line: int, version: int) -> bool:
        """Tell whether a logged line and a version's line can still be paired."""
        log, history = self._log, self._history
        if index in self._used_indexes or index in log.not_new:
            return False
        # Git keeps whole seconds, and its times are taken to be the very end of them.
        if log.removed_at.get(index, END_OF_TIME) < history.authored_at[version] - 999:
            return False
        if history.added_in.get(line) == version:
            return line not in self.credits
        credit = self.credits.get(line)
        return not is_distinctive(history.keys[line]) and (not credit or credit.version < version)

    def _is_convincing(self, candidate: Candidate, keys: list[bytes], weight: int) -> bool:
        """The fewer lines match, the more their position and time must agree as well."""
        missed, distance = candidate.missed_commits, candidate.distance
        live, found = self._coverage(candidate.hunk_number, candidate.version)
        # Only a branch lands this late, and it brings its hunks whole.
        if candidate.is_stale and 4 * found < 3 * live:
            return False
        others = self._accepted.get(candidate.hunk_number, [])
        if weight > 2 or any(_are_close(candidate, other) for other in others[:_MAX_GAP]):
            return True
        is_rare = any(len(k) >= _LONG_LINE and len(self._additions.get(k, ())) == 1 for k in keys)
        if weight == 2 and (is_rare or live <= 3):
            return True
        if others:
            return False
        if not candidate.replaces_other_lines:
            return True
        is_near = distance < self._max_drift(candidate)
        if live > weight:
            has_start = self._log.hunks[candidate.hunk_number].start is not None
            return is_rare and missed < 1 and has_start and is_near
        if missed < 1:
            return is_near or is_rare
        return distance == 0 or (is_near and (is_rare or missed < 2))

    def _count_coverage(self, number: int, version: int) -> tuple[int, int]:
        """Count a hunk's distinctive lines that should be in a version, and those that it added."""
        log, hunk = self._log, self._log.hunks[number]
        live = [
            key
            for index, key in enumerate(log.keys[hunk.first : hunk.end], hunk.first)
            if is_distinctive(key)
            and log.removed_at.get(index, END_OF_TIME) >= self._history.committed_at[version]
            and index not in log.not_new
        ]
        return len(live), sum(key in self._added_keys(version) for key in live)

    def _max_drift(self, candidate: Candidate) -> int:
        """Return one more than how far other edits since a change can have pushed its lines."""
        began = self._log.hunks[candidate.hunk_number].change.began
        first = max(self._history.versions_since(began).start, candidate.version - MAX_REPEATS)
        return sum(
            len(added) + len(removed)
            for version in self._history.versions[first : candidate.version + 1]
            for start, removed, added in version.hunks
            if (start or 0) <= candidate.position
        )

    def _match_by_offset(self, number: int, sibling: Candidate) -> None:
        """Credit a hunk that lies exactly where another hunk of its change says that it should."""
        hunk, other = self._log.hunks[number], self._log.hunks[sibling.hunk_number]
        if hunk.start is None or other.start is None:
            return
        version, added = sibling.version, self._log.keys[hunk.first : hunk.end]
        start = sibling.position - (sibling.logged_index - other.first) + hunk.start - other.start
        lines = self._history.lines[version][max(start, 0) : start + len(added)]
        if [self._history.keys[line] for line in lines] == added:
            for index, line in enumerate(lines, hunk.first):
                is_new = self._history.added_in.get(line) == version
                if is_new and self._is_free(index, line, version):
                    self._credit(index, line, Credit(hunk.change, version))

    def _credit(self, index: int, line: int, credit: Credit) -> None:
        self.credits[line] = credit
        self._used_indexes.add(index)

    def _extend(self, candidate: Candidate, offset: int, step: int) -> None:
        """Go on from a candidate to the rest of its hunk, past lines inserted or changed later."""
        log, history, version = self._log, self._history, candidate.version
        lines, change = history.lines[version], log.hunks[candidate.hunk_number].change
        index, position = candidate.logged_index + offset, candidate.position + offset
        mismatches = 0
        while log.keys[index] != SEPARATOR and 0 <= position < len(lines) and mismatches < 2:
            line = lines[position]
            logged, key, credit = log.keys[index], history.keys[line], self.credits.get(line)
            if index in self._used_indexes or history.added_in.get(line) != version:
                return
            if credit and credit.change.at > change.at:
                position += step
            elif logged == key or fits_redacted(logged, key):
                if self._is_free(index, line, version):
                    self._credit(index, line, Credit(change, version))
                index, position = index + step, position + step
            elif index in log.removed_at:
                index += step
            elif is_distinctive(logged) and is_distinctive(key) and not credit:
                index, position, mismatches = index + step, position + step, mismatches + 1
            else:
                return


def _are_close(one: Candidate, other: Candidate) -> bool:
    first, second = (one, other) if one.logged_index < other.logged_index else (other, one)
    gap = second.position - first.position - first.length
    return one.version == other.version and 0 <= gap <= _MAX_GAP
