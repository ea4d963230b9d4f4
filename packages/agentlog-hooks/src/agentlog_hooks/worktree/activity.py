"""What the logs say was going on in a working tree: commands, and the edits already recorded."""

from __future__ import annotations

import math
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from agentlog_format import (
    Event,
    FileChange,
    LogReader,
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
from agentlog_format.layout import is_piece, list_logs, repository_sessions
from agentlog_format.times import to_ms
from agentlog_hooks.worktree.attribution import without_echoes
from agentlog_hooks.worktree.observations import LoggedEdit, ToolRun, edit_of, run_of
from agentlog_hooks.worktree.timings import Timings
from agentlog_writer.home import Home
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.repositories import find_repository

# A session that has logged nothing for this long is taken to run no command.
_SILENT_MS = 15 * 60_000
_FIRST_TAIL_BYTES = 256 * 1024
# Records that belong together, such as a request and its calls, lie no further apart.
_SAME_MOMENT_MS = 1000


class Activity:
    """The recent records of every session in the working tree of the session `session_id`."""

    def __init__(self, home: Home, session_id: str, root: str, top: str, since: int) -> None:
        self.session_id = session_id
        self._timings = Timings(home, session_id)
        self.starts: dict[str, SessionStart] = {}
        self.calls: list[ToolRun] = []
        self.edits: defaultdict[str, list[LoggedEdit]] = defaultdict(list)
        # Of the session itself: when it was prompted and when it ended.
        self.prompts: list[int] = []
        self.ends: list[int] = []
        # Of the session and its subagents.
        self.own_records: list[Record] = []
        self.own_ids: set[str | None] = set()
        logs: defaultdict[str, list[str]] = defaultdict(list)
        for entry in _logs_of(home, root):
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
            self.edits[file] = without_echoes(file, edits, self.calls)

    def own_calls(self, after: float, before: float) -> list[ToolRun]:
        """Return the session's calls that ran at some time between two others."""
        return [c for c in self.calls if c.is_own and c.overlaps(after, before)]

    def own_commands(self, after: float, before: float) -> list[ToolRun]:
        return [call for call in self.own_calls(after, before) if call.command is not None]

    def _is_own(self, session: str | None) -> bool:
        # The loop is bounded, because damaged logs could name each other as parents.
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
        calls: dict[str | None, ToolRun] = {}
        for record, run in _runs(records, self._timings):
            has_waited = is_own and self._timings.has_waited(run.started, run.ended)
            calls[run.id] = run._replace(session=session, is_own=is_own, has_waited=has_waited)
            if record.file and (record.op or run.ended == math.inf):
                self._add_edit(record.file, edit_of(calls[run.id], record))
        self.calls += calls.values()
        for change in records:
            # Our own earlier findings are part of the snapshot that we start from.
            if isinstance(change, FileChange) and not (is_own and change.via == "snapshot"):
                at = to_ms(change.t)
                instant = ToolRun(at, at, change.call, session=session, is_own=is_own)
                self._add_edit(change.file, edit_of(calls.get(change.call, instant), change))

    def _add_edit(self, file: str, edit: LoggedEdit) -> None:
        # A later record of the same call supplies the lines that an earlier one lacks.
        others = (e for e in self.edits[file] if e.run.id != edit.run.id or e.added is not None)
        self.edits[file] = [*others, edit]


def _logs_of(home: Home, root: str) -> list[os.DirEntry[str]]:
    """Return a repository's logs in order. Only the private copies have every piece."""
    repository = find_repository(home, root)
    pieces = Pieces(home, repository).logs() if repository else []
    whole = [entry for entry in list_logs(repository_sessions(root)) if not is_piece(entry.name)]
    if not (repository and repository.is_recording):
        # Those of a repository that only `init --global` records lie among all the others.
        whole += list_logs(home.sessions)
    return sorted(whole + pieces, key=lambda entry: entry.name)


def _tree_of(start: SessionStart) -> str | None:
    return start.worktree or start.root


def _runs(records: list[Record], timings: Timings) -> Iterator[tuple[ToolCall, ToolRun]]:
    """Yield a session's calls that may write files, each with the time in which it ran."""
    results = {r.call: r for r in records if isinstance(r, ToolResult)}
    interruptions = [to_ms(r.t) for r in records if type(r) is Event and r.kind == "interrupted"]
    requests = sorted(to_ms(r.t) for r in records if isinstance(r, (Request, SessionEnd)))
    for record in records:
        if not isinstance(record, ToolCall) or record.family not in ("shell", "edit"):
            continue
        outcome = results.get(record.id or "", record)
        if outcome.cause == "rejected" or record.origin:
            continue
        run = run_of(record)
        started, ended = run.started, math.inf
        if outcome.status:
            ended = to_ms(outcome.ended or outcome.t)
            started = timings.start_after_wait(run.id, started, ended)
        # A client that resumes a killed session closes its calls as aborted, at that later time.
        was_stopped = any(abs(at - ended) < _SAME_MOMENT_MS for at in interruptions)
        has_known_end = bool(outcome.status) and (outcome.cause != "aborted" or was_stopped)
        # If the model answers again first, the call has gone into the background, like a server.
        later = bisect_right(requests, started + _SAME_MOMENT_MS)
        ended = min([ended, *requests[later : later + 1]])
        run = run._replace(started=started, ended=ended, has_known_end=has_known_end)
        yield record, run._replace(run_time=timings.run_times.get(run.id or ""))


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
