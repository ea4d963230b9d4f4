"""Which calls may have made a difference, once git's work and other sessions' is taken out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agentlog_format import Op
from agentlog_hooks.adapting.diffs import Diff
from agentlog_hooks.worktree import commands
from agentlog_hooks.worktree._comparison import Comparison, Difference
from agentlog_hooks.worktree._history import has_step, stashed_paths
from agentlog_hooks.worktree._lines import remainder
from agentlog_hooks.worktree.activity import Activity, Call, Edit
from agentlog_hooks.worktree.evidence import Run
from agentlog_hooks.worktree.harmless import changes_nothing
from agentlog_hooks.worktree.snapshots import Snapshot
from agentlog_writer.home import Home

# The kernel stamps files from a clock that lags by a tick, and clients round their times.
_SLACK_MS = 25
# A command that was approved is taken to have been running for this long before it ended.
_SURELY_RUNNING_MS = 1500
_EXISTENCE = {"created": 1, "deleted": -1}

MIXED_WITH_GIT = "git and a command may both have changed these files"
CONTESTED = "another session ran a command when these files changed"
AWAITING = "these files may have changed while a command waited for approval"
UNTIMED = "these files changed while no command is known to have run"


class Credit(NamedTuple):
    """A change, and the calls that may have made it, in order. `diff` is None if unknown."""

    difference: Difference
    op: Op
    diff: Diff | None
    calls: list[Call]
    # Those that were running when the file last changed, if that time is known.
    running: tuple[Call, ...] = ()
    # True if the log holds this change already, without its lines.
    is_logged: bool = False

    def runs(self, calls: Iterable[Call]) -> list[Run]:
        return [_run(call, self.difference) for call in calls]


class Doubt(NamedTuple):
    path: str
    reason: str


class Interval:
    """The time between two snapshots of one working tree, in which the session ran commands."""

    def __init__(
        self,
        home: Home,
        before: Snapshot,
        after: Snapshot,
        activity: Activity,
        redact: Callable[[str], str],
    ) -> None:
        self._before, self._after, self._redact = before, after, redact
        self._activity = activity
        ran = activity.commands(before.started, after.started)
        writers = (call for call in ran if not changes_nothing(call.command or ""))
        self._commands = sorted(writers, key=lambda call: call.started)
        self._comparison = Comparison(home, before, after, self._logged_texts)
        lines = [call.command or "" for call in self._commands]
        self._brings = any(map(commands.brings_content, lines))
        self._may_copy = any(map(commands.may_copy_files, lines))
        self._copies = any(map(commands.copies_files, lines))
        self._is_only_git = all(map(commands.is_only_git, lines))
        git, old, new = self._comparison.git, self._comparison.old, self._comparison.new
        self._stashed = stashed_paths(
            git, old, new, any_stash=any(map(commands.applies_stash, lines))
        )
        self._is_mid_merge = (new.is_merging and not old.is_merging) or (
            self._brings and (old.is_merging or new.is_merging)
        )

    def judge(self) -> Iterator[Credit | Doubt]:
        """Yield a verdict on each change that the session may have made and no log holds."""
        created = (
            path
            for path in self._activity.edits
            if any(edit.op == "created" and edit.call.is_own for edit in self._edits(path))
        )
        differences = self._comparison.differences(created)
        if self._may_copy:
            self._comparison.note_content_in_git(differences)
        for difference in differences:
            if not self._was_restored(difference) and (verdict := self._verdict(difference)):
                yield verdict

    def _logged_texts(self, paths: list[str]) -> Iterator[str]:
        calls = (call for call in self._activity.calls if call.is_own)
        yield from (call.text for call in calls)
        for edit in (edit for path in paths for edit in self._activity.edits.get(path, ())):
            text = re.sub(r"(?m)^.", "", edit.diff or "")
            # Claude Code reports a tab as two spaces, and several clients drop carriage returns.
            with_tabs = re.sub(r"(?m)^(?:  )+", lambda spaces: "\t" * (len(spaces[0]) // 2), text)
            for spelling in (text, with_tabs):
                yield from (spelling, spelling.replace("\n", "\r\n") + "\r")

    def _edits(self, path: str) -> list[Edit]:
        """Return a file's logged edits. One that ran during a snapshot may be on either side."""
        before, after = self._before, self._after
        return [
            edit
            if before.finished <= edit.call.started and edit.call.ended <= after.started
            else edit._replace(op=None, diff=None)
            for edit in self._activity.edits.get(path, ())
            if edit.call.ended > before.started and edit.call.started < after.finished
        ]

    def _was_restored(self, found: Difference) -> bool:
        """Tell whether git left the file as HEAD has it, with no commit of it on the way."""
        by_git = found.steps or found.path in self._stashed or (self._brings and found.new)
        return bool(by_git) and found.is_as_committed and not has_step(found.steps, "committed")

    def _verdict(self, found: Difference) -> Credit | Doubt | None:
        at = found.changed_at
        earlier = [c for c in self._commands if c.is_own and c.started - _SLACK_MS <= at]
        edits = self._edits(found.path)
        is_unclear = found.path in self._stashed or has_step(found.steps, "unclear")
        if not earlier or (found.is_same and (is_unclear or not (edits or found.brought))):
            return None
        credit = self._unlogged(found, edits, earlier)
        if not credit:
            return None
        if is_unclear or self._is_mid_merge or self._may_be_copied(found):
            return None if self._is_only_git else Doubt(found.path, MIXED_WITH_GIT)
        return self._timed(credit, edits)

    def _may_be_copied(self, found: Difference) -> bool:
        """Tell whether git may have put a version of its own in the file's place."""
        if self._copies:
            return found.is_content_in_git or not found.new
        return found.is_content_in_git and not has_step(found.steps, "committed")

    def _unlogged(self, found: Difference, edits: list[Edit], calls: list[Call]) -> Credit | None:
        """Return the part of a difference that neither git nor a logged edit accounts for."""
        brought = [step for step in found.steps if step.kind == "brought"]
        unread = [edit for edit in edits if not _has_lines(edit)]
        existence = bool(found.new) - bool(found.old)
        existence -= sum(bool(step.new) - bool(step.old) for step in brought)
        existence -= sum(_EXISTENCE.get(edit.op or "", 0) for edit in edits)
        op: Op = "created" if existence > 0 else "deleted" if existence < 0 else "modified"
        diff = found.diff
        if diff:
            parts = [each.diff or "" for each in edits if _has_lines(each)]
            parts += (each.text for each in found.brought)
            if any("[REDACTED" in part for part in parts):
                diff, parts = (
                    diff._replace(text=self._redact(diff.text)),
                    [*map(self._redact, parts)],
                )
            diff = remainder(diff, parts)
        if diff and not unread:
            return Credit(found, op, diff, calls) if diff.text or existence else None
        # A client may name a changed file without counting its lines.
        if diff and diff.text and len(unread) == 1 and not existence:
            edit = unread[0]
            if edit.op and edit.added is None and edit.call.is_own and _covers(edit.call, found):
                return Credit(found, edit.op, diff, [edit.call], is_logged=True)
        if found.is_same or brought:
            return None
        if any(_covers(edit.call, found) or not edit.op for edit in edits) and not existence:
            return None
        return None if edits and not (found.new or existence) else Credit(found, op, None, calls)

    def _timed(self, credit: Credit, edits: list[Edit]) -> Credit | Doubt | None:
        """Hold the time of a change against the calls that were running."""
        found = credit.difference
        running = [call for call in credit.calls if call.is_timed and _covers(call, found)]
        rivals = [call for call in self._commands if not call.is_own and _covers(call, found)]
        if rivals:
            ours, theirs = _names(running, found), _names(rivals, found)
            if not running or (theirs and not ours):
                return None
            if theirs or not ours:
                return Doubt(found.path, CONTESTED)
        if found.is_newly_seen and not found.moved_from:
            return Doubt(found.path, UNTIMED)
        if running:
            is_sure = _names(running, found) or any(
                not call.has_waited or call.ended - found.changed_at < _SURELY_RUNNING_MS
                for call in running
            )
            credit = credit._replace(running=tuple(running) if found.is_time_exact else ())
            return credit if is_sure else Doubt(found.path, AWAITING)
        if any(edit.call.is_own and _covers(edit.call, found) for edit in edits):
            # A client may say "created" of a file that it overwrote.
            is_plausible = credit.op != "deleted" or _names(credit.calls, found)
            return credit if is_plausible else None
        if not found.is_time_exact and self._saw_no_one_else(credit):
            return credit
        return Doubt(found.path, UNTIMED)

    def _saw_no_one_else(self, credit: Credit) -> bool:
        """For a change of unknown time: was the turn still on, with no other session at work?"""
        own = (call for call in self._activity.calls if call.is_own and call.is_timed)
        in_turn = self._after.phase in ("tool", "stop") or any(
            _covers(call, credit.difference) for call in own
        )
        return in_turn and all(call.is_own and call.is_timed for call in self._commands)


def _run(call: Call, found: Difference) -> Run:
    length = call.ended - call.started if call.run_time is None else call.run_time
    if is_estimate := call.has_waited and call.ended - found.changed_at < _SURELY_RUNNING_MS:
        length = min(length, _SURELY_RUNNING_MS)
    return Run(call.text, call.started, length, call.command is not None, is_estimate)


def _covers(call: Call, found: Difference) -> bool:
    return call.started - _SLACK_MS <= found.changed_at <= call.ended + _SLACK_MS


def _names(calls: list[Call], found: Difference) -> bool:
    return any(call.names(found.path) for call in calls)


def _has_lines(edit: Edit) -> bool:
    """A hunk with no place that a client reported may hold parts of lines."""
    if not edit.op or edit.added is None or edit.removed is None:
        return False
    lines = (edit.diff or "").split("\n")
    is_whole = sum(line[:1] in ("+", "-") for line in lines) == edit.added + edit.removed
    return is_whole and (edit.call.command is not None or "@@" not in lines)
