"""What a source saw of a working tree, before anything is decided. Times are epoch ms."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from agentlog_format import FileChange, Op, ToolCall
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.diffs import Diff
from agentlog_hooks.adapting.stamps import change_time
from agentlog_hooks.worktree.programs import changes_nothing
from agentlog_hooks.worktree.scripts import command_of, input_text

# The kernel stamps files from a clock that lags by a tick, and clients round their times.
CLOCK_SLACK_MS = 25
# Some file systems keep whole seconds, or every second one.
COARSE_CLOCK_SLACK_MS = 2000


def time_of_change(path: str) -> float | None:
    """Return when a file or folder last changed; None if it is not there."""
    with suppress(OSError, ValueError):
        return change_time(os.lstat(path)) / 1e6
    return None


class ToolRun(NamedTuple):
    """A tool call that may write files, and when it ran. `ended` is infinite while it runs."""

    started: float
    ended: float
    id: str | None = None
    # None if the tool is not the shell.
    command: str | None = None
    # The command line, or any other tool's input.
    text: str = ""
    session: str = ""
    # True if the session that made the observation, or a subagent of it, made the call.
    is_own: bool = True
    # False if it may have died long before `ended`, when its client was killed.
    has_known_end: bool = True
    # True if it spent an unknown part of its time waiting for the user's approval.
    has_waited: bool = False
    # For how many ms it really ran, if a hook said so.
    run_time: float | None = None

    @property
    def milliseconds(self) -> float:
        return self.ended - self.started if self.run_time is None else self.run_time

    @property
    def may_write(self) -> bool:
        return not changes_nothing(self.command or "")

    def overlaps(self, began: float, ended: float) -> bool:
        return self.started < ended and self.ended > began

    def was_running(self, at: float, slack: float = CLOCK_SLACK_MS) -> bool:
        return self.started - slack <= at <= self.ended + slack


def run_of(call: ToolCall, default_end: float = math.inf) -> ToolRun:
    """Return a call as its record gives it."""
    ended = to_ms(call.ended) if call.ended else default_end
    command = command_of(call) if call.family == "shell" else None
    return ToolRun(to_ms(call.t), ended, call.id, command, input_text(call))


class LoggedEdit(NamedTuple):
    """A change to a file that has a record already. It has no `op` while its call runs."""

    run: ToolRun
    op: Op | None
    # These are None if its lines are unknown.
    added: int | None = None
    removed: int | None = None
    diff: str | None = None
    # True if it is from a client's report, and so may repeat someone else's change.
    is_reported: bool = False


def edit_of(run: ToolRun, record: ToolCall | FileChange) -> LoggedEdit:
    is_reported = isinstance(record, FileChange) and record.via == "client"
    counts = record.lines_added, record.lines_removed
    return LoggedEdit(run, record.op, *counts, record.diff, is_reported)


class HeadMove(NamedTuple):
    """A move of HEAD, with the two commits or with one file's blob in each.

    A "commit" leaves the files alone. A "checkout", which includes a pull, merge or rebase, changes
    them as it changes HEAD. An "unclear" move, such as a reset, may do either.
    """

    kind: Literal["commit", "checkout", "unclear"]
    old: str | None
    new: str | None


class ObservedChange(msgspec.Struct):
    """How one file differs. A source leaves what it cannot know at its default."""

    # From the top of the working tree in our snapshots, and absolute in a client's report.
    path: str
    op: Op
    # None if its lines are unknown.
    diff: Diff | None = None
    # The file's blob before and after. A side on which it does not exist is None.
    blobs: tuple[str | None, str | None] | None = None
    edits: list[LoggedEdit] = []
    head_moves: list[HeadMove] = []
    # The last time at which it can have changed, and whether it did change then.
    changed_at: float = math.inf
    is_time_exact: bool = False

    # Only our own snapshots tell the rest.
    exists: bool = True
    # True if it is the same in both snapshots, though it may have changed in between.
    is_same: bool = False
    # True if a commit had it, or the file that it was moved from, and git still tracks it.
    is_tracked: bool = False
    # True if the file is older than its place in the tree: moved with a folder, or once ignored.
    is_newly_seen: bool = False
    moved_from: str | None = None
    diff_since_move: Diff | None = None
    # What each checkout did to it.
    checkout_diffs: list[Diff] = []
    # True if it is now as HEAD has it.
    matches_head: bool = False
    is_stashed: bool = False
    # True if git has its new content, and so may have put it there.
    is_content_in_git: bool = False

    def has_move(self, kind: str) -> bool:
        return any(move.kind == kind for move in self.head_moves)


class Observation(msgspec.Struct):
    """All that changed in a working tree between two times, and the commands that ran."""

    # "client" for a client's report, and "snapshot" for two of our own snapshots.
    via: Literal["client", "snapshot"]
    # Starts the id of each record that is made from it.
    id: str
    top: str
    began: float
    ended: float
    # Our snapshots give every session's commands; a report, only its own.
    runs: list[ToolRun]
    changes: list[ObservedChange]
    # True if a report spans a whole request, the model's time included, and not just one call.
    is_whole_request: bool = False
    # The reports of a parent or subagent that overlap this one and ended first.
    earlier_reports: list[Observation] = []
    # Whether git had a merge or rebase unfinished, before and after.
    was_merging: bool = False
    is_merging: bool = False
    # False if the turn was over before `ended`, so that the user may have been at work.
    ends_in_turn: bool = True
    # The session's commands and editing calls, during any of which the turn was still on.
    own_calls: list[ToolRun] = []


class CandidateChange(FileChange, kw_only=True):
    """A change that is the session's if its commands show evidence of it. It is never logged."""

    # All the calls whose work may be in its diff.
    runs: list[ToolRun]
    # Those that were running when the file last changed, if that time is known.
    running: list[ToolRun] = msgspec.field(default_factory=list)
    is_tracked: bool = False
    # True if the log credits the change already, and only lacks its lines.
    is_credited: bool = False
    # The id of its observation.
    observation: str = ""

    @property
    def suspects(self) -> list[ToolRun]:
        """The calls that may have made the file's last change."""
        return self.running or self.runs

    def as_record(self) -> FileChange:
        return FileChange(**{name: getattr(self, name) for name in FileChange.__struct_fields__})
