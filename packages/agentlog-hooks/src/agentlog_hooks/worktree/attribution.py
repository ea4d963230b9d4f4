"""Whose change it was: git's, an editing tool's, another session's, the user's or a command's.

Every observation comes through `attribute`. The rules differ by source only where a client's
report tells less than our snapshots do: it has no commits, and knows no other session.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from agentlog_format import Op
from agentlog_format.ids import change_id
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.diffs import Diff
from agentlog_hooks.worktree._subtraction import net_remainder, remainder
from agentlog_hooks.worktree.git_commands import GitCommands
from agentlog_hooks.worktree.observations import (
    CLOCK_SLACK_MS,
    CandidateChange,
    HeadMove,
    LoggedEdit,
    Observation,
    ObservedChange,
    ToolRun,
    edit_of,
)
from agentlog_writer.privacy.shell_steps import names_file

MIXED_WITH_GIT = "git and a command may both have changed these files"
CONTESTED = "another session ran a command when these files changed"
AWAITING_APPROVAL = "these files may have changed while a command waited for approval"
NO_COMMAND_RAN = "these files changed while no command is known to have run"

# A command that was approved is taken to have been running for this long before it ended.
_SURELY_RUNNING_MS = 1500
_FILES_GAINED = {"created": 1, "deleted": -1}


class Attribution(NamedTuple):
    candidates: list[CandidateChange]
    # The paths whose author is unknown, by the reason. Anyone else's changes are in neither.
    unknown: dict[str, list[str]]


def attribute(observation: Observation, redact: Callable[[str], str] = str) -> Attribution:
    """Decide which changes the session's commands may have made, and no record holds yet.

    `redact` does to a diff what the privacy policy did to the logged edits.
    """
    rules = _Rules(observation, redact)
    result = Attribution([], defaultdict(list))
    for change in observation.changes if rules.commands else ():
        verdict = rules.verdict(change)
        if isinstance(verdict, str):
            result.unknown[verdict].append(change.path)
        elif verdict:
            verdict.runs = [_without_wait(run, change.changed_at) for run in verdict.runs]
            verdict.running = [_without_wait(run, change.changed_at) for run in verdict.running]
            result.candidates.append(verdict)
    # A rename counts as git's deletion and creation, but only the creation has a diff.
    kept = {each.file for each in result.candidates}
    moved = {change.moved_from for change in observation.changes if change.path in kept}
    for candidate in result.candidates:
        if candidate.op == "deleted" and candidate.file in moved:
            candidate.diff = None
    return result


def without_echoes(path: str, edits: list[LoggedEdit], runs: list[ToolRun]) -> list[LoggedEdit]:
    """Return a file's edits, less the clients' reports that repeat another session's work."""
    reporters = [edit.run for edit in edits if edit.is_reported]

    def repeats_own_command(reporter: ToolRun) -> bool:
        own = (run for run in runs if run.is_own and run.overlaps(reporter.started, reporter.ended))
        return not reporter.is_own and any(
            run in reporters or (run.may_write and _names_alone([run], [reporter], path))
            for run in own
        )

    def repeats_logged_edit(reporter: ToolRun) -> bool:
        others = (edit.run for edit in rest if edit.run.session != reporter.session)
        return any(reporter.started <= run.ended < reporter.ended for run in others)

    rest = [edit for edit in edits if not (edit.is_reported and repeats_own_command(edit.run))]
    return [edit for edit in rest if not (edit.is_reported and repeats_logged_edit(edit.run))]


class _Rules:
    def __init__(self, observation: Observation, redact: Callable[[str], str]) -> None:
        self._observation, self._redact = observation, redact
        self._is_report = observation.via == "client"
        writers = (run for run in observation.runs if run.may_write)
        self.commands = sorted(writers, key=lambda run: run.started)
        self._git = GitCommands([run.command or "" for run in self.commands])

    def verdict(self, change: ObservedChange) -> CandidateChange | str | None:
        """Return a candidate, or why the author is unknown, or None if it is someone else."""
        if not self._is_report:
            candidate = self._rest_of_snapshot_change(change)
            if candidate and self._is_mixed_with_git(change):
                return None if self._git.are_all_that_ran else MIXED_WITH_GIT
        elif self._git.writes_files:
            # A report has no commits to compare with, so git's part cannot be taken out.
            return MIXED_WITH_GIT
        else:
            candidate = self._rest_of_reported_change(change)
        return candidate and self._by_time(change, candidate)

    def _is_gits_work(self, change: ObservedChange) -> bool:
        """Tell whether git left the file as HEAD has it, with no commit of it on the way."""
        was_asked = self._git.writes_files and change.exists
        by_git = change.head_moves or change.is_stashed or was_asked
        return bool(by_git) and change.matches_head and not change.has_move("commit")

    def _is_mixed_with_git(self, change: ObservedChange) -> bool:
        observed = self._observation
        if _has_unclear_history(change) or (observed.is_merging and not observed.was_merging):
            return True
        if self._git.writes_files and observed.was_merging:
            return True
        # Git may have put a version of its own in the file's place.
        if self._git.copies_files:
            return change.is_content_in_git or not change.exists
        return change.is_content_in_git and not change.has_move("commit")

    def _rest_of_snapshot_change(self, change: ObservedChange) -> CandidateChange | None:
        """Return the part of a change that neither git nor a logged edit accounts for."""
        runs, edits = self._started_before(change), change.edits
        if not runs or self._is_gits_work(change):
            return None
        has_parts = edits or change.checkout_diffs
        if change.is_same and (_has_unclear_history(change) or not has_parts):
            return None
        checkouts = [move for move in change.head_moves if move.kind == "checkout"]
        # 1 if the file was created and -1 if it was deleted, by neither git nor an edit.
        gained = _FILES_GAINED.get(change.op, 0)
        gained -= sum(bool(move.new) - bool(move.old) for move in checkouts)
        gained -= sum(_FILES_GAINED.get(edit.op or "", 0) for edit in edits)
        op: Op = "created" if gained > 0 else "deleted" if gained < 0 else "modified"
        diff = change.diff and self._unlogged_lines(change.diff, change)
        lacking_lines = [edit for edit in edits if not _has_lines(edit)]
        if diff and not lacking_lines:
            return self._candidate(change, op, diff, runs) if diff.text or gained else None
        # A client may name a changed file without counting its lines.
        if diff and diff.text and len(lacking_lines) == 1 and not gained:
            run, logged_op, added, *_ = lacking_lines[0]
            if logged_op and added is None and run.is_own and run.was_running(change.changed_at):
                candidate = self._candidate(change, logged_op, diff, [run])
                candidate.is_credited = True
                return candidate
        if change.is_same or checkouts:
            return None
        may_be_edit = any(edit.run.was_running(change.changed_at) or not edit.op for edit in edits)
        if not gained and (may_be_edit or (edits and not change.exists)):
            return None
        return self._candidate(change, op, None, runs)

    def _unlogged_lines(self, diff: Diff, change: ObservedChange) -> Diff:
        parts = [edit.diff or "" for edit in change.edits if _has_lines(edit)]
        parts += (each.text for each in change.checkout_diffs)
        if any("[REDACTED" in part for part in parts):
            diff, parts = diff._replace(text=self._redact(diff.text)), [*map(self._redact, parts)]
        return remainder(diff, parts)

    def _rest_of_reported_change(self, change: ObservedChange) -> CandidateChange | None:
        """Return the part of a change that is not git's, an edit's or an earlier report's."""
        if any(_may_have_caused(move, change) for move in change.head_moves):
            return None
        change.edits += self._reported_earlier(change)
        if not change.edits:
            return self._candidate(change, change.op, change.diff, self.commands)
        if not change.diff or any(edit.added is None for edit in change.edits):
            return None
        own = [edit.diff or "" for edit in change.edits if edit.run.is_own]
        others = [edit.diff or "" for edit in change.edits if not edit.run.is_own]
        diff = net_remainder(change.diff, own, others)
        op: Op = "deleted" if change.op == "deleted" else "modified"
        return self._candidate(change, op, diff, self.commands) if diff.text else None

    def _reported_earlier(self, change: ObservedChange) -> Iterator[LoggedEdit]:
        """Parents and subagents share a working tree. A command's work goes to the first to end."""
        observed = self._observation
        for rules, theirs in self._earlier_changes.get(change.path, ()):
            came_before = theirs.blobs and change.blobs and theirs.blobs[1] == change.blobs[0]
            whole = rules._candidate(theirs, theirs.op, theirs.diff, rules.commands)
            if not came_before and isinstance(rules._by_time(theirs, whole), CandidateChange):
                yield edit_of(ToolRun(observed.began, observed.ended, is_own=False), whole)

    @cached_property
    def _earlier_changes(self) -> dict[str, list[tuple[_Rules, ObservedChange]]]:
        by_path = defaultdict(list)
        for report in self._observation.earlier_reports:
            rules = _Rules(report, self._redact)
            for change in report.changes:
                by_path[change.path].append((rules, change))
        return by_path

    def _by_time(
        self, change: ObservedChange, candidate: CandidateChange
    ) -> CandidateChange | str | None:
        """Compare the time of a change with the calls that were running."""
        at, runs = change.changed_at, candidate.runs
        if self._is_report and not self._observation.is_whole_request:
            # The client watched only while the command ran.
            candidate.running = runs
            return candidate
        if self._is_report and not self._started_before(change):
            return NO_COMMAND_RAN
        running = [run for run in runs if run.has_known_end and run.was_running(at)]
        if rivals := [run for run in self.commands if not run.is_own and run.was_running(at)]:
            if not running or _names_alone(rivals, running, change.path):
                return None
            if not _names_alone(running, rivals, change.path):
                return CONTESTED
        if change.is_newly_seen and not change.moved_from:
            return NO_COMMAND_RAN
        if running:
            candidate.running = running if change.is_time_exact else []
            is_approved = any(_is_past_approval(run, at) for run in running)
            return candidate if is_approved or _names(running, change.path) else AWAITING_APPROVAL
        # An edit's time hides that of a command before it.
        editors = [edit.run for edit in change.edits if edit.run.was_running(at)]
        if editors and self._is_report:
            return candidate
        if any(run.is_own for run in editors):
            # A client may say "created" of a file that it overwrote.
            return candidate if candidate.op != "deleted" or _names(runs, change.path) else None
        return candidate if not change.is_time_exact and self._was_alone(at) else NO_COMMAND_RAN

    def _started_before(self, change: ObservedChange) -> list[ToolRun]:
        latest = change.changed_at + CLOCK_SLACK_MS
        return [run for run in self.commands if run.is_own and run.started <= latest]

    def _was_alone(self, at: float) -> bool:
        """Tell whether the turn was still on at a time, with no other session at work."""
        timed = (run for run in self._observation.own_calls if run.has_known_end)
        is_in_turn = self._observation.ends_in_turn or any(run.was_running(at) for run in timed)
        return is_in_turn and all(run.is_own and run.has_known_end for run in self.commands)

    def _candidate(
        self, change: ObservedChange, op: Op, diff: Diff | None, runs: list[ToolRun]
    ) -> CandidateChange:
        moved_from = change.moved_from if op == "created" else None
        # A rename counts as a creation, but its diff holds only what was edited.
        shown = change.diff_since_move if moved_from and diff == change.diff else diff
        # Of several commands, none can be named.
        call = runs[0].id if len(runs) == 1 else None
        return CandidateChange(
            t=from_ms(min(runs[-1].ended, self._observation.ended)),
            # Capture gives a call's reported change the id that follows from its call.
            id=None if self._is_report and call else change_id(self._observation.id, change.path),
            call=call,
            file=change.path,
            op=op,
            lines_delta=diff.added - diff.removed if diff else 0,
            lines_added=diff.added if diff else None,
            lines_removed=diff.removed if diff else None,
            diff=(shown and shown.text) or None,
            moved_from=moved_from,
            via=self._observation.via,
            runs=runs,
            is_tracked=change.is_tracked,
            observation=self._observation.id,
        )


def _may_have_caused(move: HeadMove, change: ObservedChange) -> bool:
    """For a move that is known only by its second, which may lie just outside the report."""
    if not change.blobs:
        return True
    before, after = change.blobs
    return after == move.new if move.kind == "unclear" else before != move.new and after != move.old


def _has_unclear_history(change: ObservedChange) -> bool:
    return change.is_stashed or change.has_move("unclear")


def _names(runs: list[ToolRun], path: str) -> bool:
    return any(names_file(run.command or "", path) for run in runs)


def _names_alone(runs: list[ToolRun], rivals: list[ToolRun], path: str) -> bool:
    """Of two sessions' overlapping commands, a change is that of the only side to name its file."""
    return _names(runs, path) and not _names(rivals, path)


def _is_past_approval(run: ToolRun, at: float) -> bool:
    return not run.has_waited or run.ended - at < _SURELY_RUNNING_MS


def _without_wait(run: ToolRun, at: float) -> ToolRun:
    """If a file changed at the very end of a call that waited, count only that end as its time."""
    if run.has_waited and _is_past_approval(run, at):
        return run._replace(run_time=min(run.milliseconds, _SURELY_RUNNING_MS))
    return run._replace(has_waited=False)


def _has_lines(edit: LoggedEdit) -> bool:
    """An editing tool's hunk with no line numbers may hold only parts of lines."""
    if not edit.op or edit.added is None or edit.removed is None:
        return False
    lines = (edit.diff or "").split("\n")
    is_whole = sum(line[:1] in ("+", "-") for line in lines) == edit.added + edit.removed
    return is_whole and (edit.run.command is not None or "@@" not in lines)
