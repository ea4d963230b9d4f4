"""What the logs say was going on in a working tree: commands, and the edits already recorded."""

from __future__ import annotations

import math
import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_format import (
    Event,
    FileChange,
    LogReader,
    Op,
    Record,
    Request,
    SessionEnd,
    SessionStart,
    ToolCall,
    ToolResult,
    UserMsg,
    read_log,
)
from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import list_logs, repository_sessions
from agentlog_format.times import to_ms
from agentlog_hooks.worktree.harmless import changes_nothing
from agentlog_hooks.worktree.scripts import command_of, input_text
from agentlog_hooks.worktree.timings import approval_requests, run_times
from agentlog_writer.home import Home

# A session that has logged nothing for this long is taken to run no command.
_SILENT_MS = 15 * 60_000
_FIRST_TAIL_BYTES = 256 * 1024
# Records that belong together, such as a request and its calls, lie no further apart.
_TOGETHER_MS = 1000
# From the end of a command to the time that a busy client gives its result.
_RESULT_DELAY_MS = 1000


class Call(NamedTuple):
    """A call that may write files. Times are epoch ms; `ended` is infinite while it runs."""

    session: str
    # True if the session that is being settled, or a subagent of it, made the call.
    is_own: bool
    id: str | None
    # None for an editing tool.
    command: str | None
    started: int
    ended: float
    # False if it may have died long before `ended`, when its client was killed.
    is_timed: bool = True
    # True if it spent an unknown part of that time waiting for the user's approval.
    has_waited: bool = False
    # For how many ms its command really ran, if a hook said so.
    run_time: int | None = None
    # The command, or an editing tool's input.
    text: str = ""

    def names(self, path: str) -> bool:
        """Tell whether it is a command whose words name a file."""
        name = re.escape(posixpath.basename(path))
        return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", self.command or ""))


class Edit(NamedTuple):
    """A change that a log holds already. It has no `op` while its call runs."""

    call: Call
    op: Op | None
    added: int | None
    removed: int | None
    diff: str | None
    # True if a client reported it of a command, as it does all that changed in that time.
    is_reported: bool = False


class Activity:
    """The recent records of every session in one working tree, as one of them sees them."""

    def __init__(self, home: Home, session_id: str, root: str, top: str, since: int) -> None:
        self.session_id = session_id
        self._run_times = run_times(home, session_id)
        self._approval_requests = approval_requests(home, session_id)
        self.starts: dict[str, SessionStart] = {}
        self.calls: list[Call] = []
        self.edits: defaultdict[str, list[Edit]] = defaultdict(list)
        # Of the session itself: when it was prompted and when it ended.
        self.prompts: list[int] = []
        self.ends: list[int] = []
        # Of the session and its subagents.
        self.own_records: list[Record] = []
        self.own_ids: set[str | None] = set()
        logs: defaultdict[str, list[str]] = defaultdict(list)
        for entry in list_logs(repository_sessions(root)):
            if entry.stat().st_mtime * 1000 > since - _SILENT_MS:
                start = next(read_log(entry.path), None)
                if isinstance(start, SessionStart) and start.session_id:
                    self.starts[start.session_id] = start
                    logs[start.session_id].append(entry.path)
        own = self.starts.get(session_id)
        for session, paths in logs.items():
            is_own, where = self._is_own(session), _tree_of(self.starts[session])
            # A log names the tree that its session started in; ours may have moved since.
            if where == top or (is_own and own and where == _tree_of(own)):
                self._add(session, is_own, [r for path in paths for r in _tail(path, since)])
        for file, edits in self.edits.items():
            rest = [edit for edit in edits if not self._echoes_own_command(file, edit, edits)]
            self.edits[file] = [edit for edit in rest if not _is_echo(edit, rest)]

    def own_calls(self, after: float, before: float) -> list[Call]:
        """Return the session's calls that ran at some time between two others."""
        return [c for c in self.calls if c.is_own and c.started < before and c.ended > after]

    def own_commands(self, after: float, before: float) -> list[Call]:
        return [call for call in self.commands(after, before) if call.is_own]

    def commands(self, after: float, before: float) -> list[Call]:
        """Return the shell calls of any session that ran at some time between two others."""
        return [
            call
            for call in self.calls
            if call.command is not None and call.started < before and call.ended > after
        ]

    def _echoes_own_command(self, file: str, edit: Edit, edits: list[Edit]) -> bool:
        """Tell whether another session's report repeats what one of our commands did."""
        if edit.call.is_own or not edit.is_reported:
            return False
        reporters = [other.call for other in edits if other.is_reported]
        return any(
            call in reporters
            or (
                call.names(file)
                and not (edit.call.names(file) or changes_nothing(call.command or ""))
            )
            for call in self.own_commands(edit.call.started, edit.call.ended)
        )

    def _is_own(self, session: str | None) -> bool:
        for _ in self.starts:
            if session != self.session_id and session in self.starts:
                session = self.starts[session].parent
        return session == self.session_id

    def _add(self, session: str, is_own: bool, records: list[Record]) -> None:
        if is_own:
            self.own_records += records
            self.own_ids.update(record.id for record in records)
        if session == self.session_id:
            self.prompts = [to_ms(r.t) for r in records if isinstance(r, UserMsg)]
            self.ends = [to_ms(r.t) for r in records if isinstance(r, SessionEnd)]
        calls: dict[str | None, Call] = {}
        for record, call in _calls(session, is_own, records, self._run_times):
            if is_own and any(call.started <= at <= call.ended for at in self._approval_requests):
                call = call._replace(has_waited=True)
            calls[call.id] = call
            if record.file and (record.op or call.ended == math.inf):
                self._add_edit(record.file, call, record)
        self.calls += calls.values()
        for change in records:
            # Our own earlier findings are part of the snapshot that we start from.
            if isinstance(change, FileChange) and not (is_own and change.via == "snapshot"):
                at = to_ms(change.t)
                made_by = calls.get(change.call) or Call(session, is_own, change.call, None, at, at)
                self._add_edit(change.file, made_by, change)

    def _add_edit(self, file: str, call: Call, record: ToolCall | FileChange) -> None:
        is_reported = isinstance(record, FileChange) and record.via == "client"
        counts = record.lines_added, record.lines_removed
        edit = Edit(call, record.op, *counts, record.diff, is_reported)
        # A later record of the same call supplies the lines that an earlier one lacks.
        others = (e for e in self.edits[file] if e.call.id != call.id or e.added is not None)
        self.edits[file] = [*others, edit]


def _is_echo(edit: Edit, edits: list[Edit]) -> bool:
    """Tell whether a client's report repeats what another session did while its command ran."""
    call = edit.call
    return edit.is_reported and any(
        other.call.session != call.session and call.started <= other.call.ended < call.ended
        for other in edits
    )


def _tree_of(start: SessionStart) -> str | None:
    return start.worktree or start.root


def _calls(
    session: str, is_own: bool, records: list[Record], ran_for: dict[str, int]
) -> Iterator[tuple[ToolCall, Call]]:
    results = {r.call: r for r in records if isinstance(r, ToolResult)}
    interruptions = [to_ms(r.t) for r in records if type(r) is Event and r.kind == "interrupted"]
    went_on = sorted(to_ms(r.t) for r in records if isinstance(r, (Request, SessionEnd)))
    for record in records:
        if not isinstance(record, ToolCall) or record.family not in ("shell", "edit"):
            continue
        outcome = results.get(record.id or "", record)
        if outcome.cause == "rejected" or record.origin:
            continue
        started = to_ms(record.t)
        ended = to_ms(outcome.ended or outcome.t) if outcome.status else math.inf
        if outcome.status and record.id in ran_for:
            # Before that the call waited for approval, and the user may have been editing.
            started = max(started, int(ended) - ran_for[record.id] - _RESULT_DELAY_MS)
        # A client that resumes a killed session closes its calls as aborted, at that later time.
        was_stopped = any(abs(at - ended) < _TOGETHER_MS for at in interruptions)
        is_timed = bool(outcome.status) and (outcome.cause != "aborted" or was_stopped)
        # Once the model answers again the call is in the background, as a server is for hours.
        later = bisect_right(went_on, started + _TOGETHER_MS)
        ended = min([ended, *went_on[later : later + 1]])
        command = command_of(record) if record.family == "shell" else None
        call = Call(session, is_own, record.id, command, started, ended, is_timed)
        yield record, call._replace(run_time=ran_for.get(record.id or ""), text=input_text(record))


def _tail(path: str, since: int) -> list[Record]:
    """Return the end of a log, from before `since`. The cost does not grow with the session."""
    length, reader = _FIRST_TAIL_BYTES, LogReader()
    with open(path, "rb") as stream:
        size = stream.seek(0, 2)
        while True:
            if stream.seek(max(size - length, 0)):
                stream.readline()
            records = [r for line, _ in complete_lines(stream) for r in reader.decode(line)]
            first = next((r for r in records if isinstance(r, (Request, UserMsg))), None)
            if length >= size or (first and to_ms(first.t) < since):
                return records
            length *= 4
