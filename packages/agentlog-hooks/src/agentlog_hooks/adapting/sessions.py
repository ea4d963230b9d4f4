"""Building the records of a session that has a file to itself, one message after another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Optional

import msgspec

from agentlog_format import FileChange, Request, SessionStart, ToolCall
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import diff_of_texts, file_change
from agentlog_hooks.adapting.patch_text import in_folder
from agentlog_hooks.adapting.pending import PendingCalls
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.tail import Position, Tail
from agentlog_hooks.adapting.text import checksum

# By the checksum of a subagent's task: each session and call that has given it, until one begins.
Tasks = dict[int, list[tuple[str, Optional[str]]]]


class SessionState(msgspec.Struct, omit_defaults=True):
    """What `SessionBuilder` keeps between passes. An adapter may add to it."""

    position: Position = msgspec.field(default_factory=Position)
    # By the id of a call that has no result yet: the offset of its line.
    running: dict[str, int] = {}
    # The checksum of each path that the session has read or edited.
    used_files: set[int] = set()


class SessionBuilder(RecordBuilder):
    """A `RecordBuilder` that also knows its session's start, its calls and its subagents' tasks."""

    tools: ToolTable

    def __init__(
        self, reading: Reading, native_id: str, state: SessionState, tasks: Tasks | None = None
    ) -> None:
        super().__init__()
        self.reading, self.native_id, self._state = reading, native_id, state
        self._tasks = {} if tasks is None else tasks
        self.start = reading.known_start(native_id)
        self.pending = PendingCalls(self, state.running, self._call_again)

    @property
    def is_subagent(self) -> bool:
        return self.native_id != self.reading.source.key

    @property
    def cwd(self) -> str | None:
        return self.start.cwd if self.start else None

    def begin(
        self, at: datetime, cwd: str | None, *, task: str = "", clock_id: bool = False
    ) -> SessionStart:
        """Make the session's start. A subagent's `task` finds the call that gave it."""
        parent, call = self.reading.source.key if self.is_subagent else None, None
        if self.is_subagent and (givers := self._tasks.get(checksum(task.strip()))):
            parent, call = givers.pop(0)
        start = self.start = self.reading.new_start(self.native_id, at, parent, clock_id=clock_id)
        start.cwd, start.parent_call = cwd, call
        return start

    def read(self, tail: Tail[Any], translate: Callable[[Any], None]) -> Iterator[Batch]:
        """Translate the new lines of one of the session's files, if that exists."""
        self.tail = tail
        with suppress(FileNotFoundError):
            yield from tail.read(translate, self.batches, lambda: self.pending.in_batch)
        yield from self.batches()

    def batches(self) -> list[Batch]:
        self.pending.end_batch()
        return [self.flush(self.start)] if self.start else []

    @contextmanager
    def copied_from(self, origin: str | None) -> Iterator[None]:
        """Mark the records of a line that a fork copied. With None, the line is its own."""
        first = len(self.records)
        try:
            yield
        finally:
            for record in self.records[first:] if origin else ():
                record.origin = origin

    def request(self, model: str | None, suffix: str = ":usage") -> Request:
        """Add a request whose response is the current line. The caller fills in its counts."""
        request = Request(t=self.time, id=self.key + suffix, message=self.key, model=model)
        request.branch = self.branch
        self.records.append(request)
        return request

    def compaction(self, summary: str, data: dict[str, Any] | None = None) -> None:
        self.event("compaction", data)
        self.harness("compaction", summary, ":summary")

    def failure(self, error: str) -> None:
        """Add a request to the model that failed."""
        self.harness("notice", error, ":notice", role="system")
        self.event("error", {"error": error})

    def new_call(self, native_id: str, tool: str, arguments: Any) -> ToolCall:
        """Return a call of the current line. Some providers give every call the same id."""
        call = self.tools.new_call(f"{self.key}:{native_id}", tool, arguments, self.time, self.key)
        if call.family == "shell" and not isinstance((call.input or {}).get("command"), str):
            call.input = {**(call.input or {}), "command": ""}
        return call

    def calls_in(self, line: Any) -> list[ToolCall]:
        """Return the calls that a line makes. An adapter that uses `start_calls` overrides it."""
        raise NotImplementedError

    def start_call(self, call: ToolCall) -> None:
        """Add a call whose result comes on a later line."""
        self.pending.add(call, self.tail.offset)

    def end_call(self, native_id: str, result: str, *, has_failed: bool) -> ToolCall | None:
        """Give a call the result on the current line, and return it. None if none waits for it."""
        waiting = (key for key in reversed(self.pending.notes) if key.endswith(f":{native_id}"))
        if call := self.pending.take(next(waiting, "")):
            call.ended, call.result = self.time, result
            call.status = "error" if has_failed else "completed"
        return call

    def note_task(self, call: ToolCall, task: object) -> None:
        """Remember the call that gives a subagent its task."""
        if isinstance(task, str):
            self._tasks.setdefault(checksum(task.strip()), []).append((self.native_id, call.id))

    def note_file(self, call: ToolCall) -> None:
        """Remember that a call's file exists, for `whole_file`."""
        if call.file and call.status != "error":
            self._state.used_files.add(checksum(in_folder(self.cwd, call.file)))

    def whole_file(self, call: ToolCall, content: object) -> FileChange:
        """Return the change of a call that wrote a file, in a client that omits what was there.

        A file that the session has not used before is taken to be new.
        """
        file = str(call.file)
        if checksum(in_folder(self.cwd, file)) not in self._state.used_files:
            return file_change(call, file, "created", diff_of_texts("", str(content)))
        change = file_change(call, file, "modified", diff_of_texts("", str(content), placed=False))
        change.lines_added, change.lines_removed, change.lines_delta = None, None, 0
        return change

    def _call_again(self, call_id: str, offset: int) -> ToolCall:
        """The current line is another one, so its time and key are put back."""
        time, key = self.time, self.key
        self.key = call_id.partition(":")[0]
        try:
            calls = (call for line in self.tail.lines_at(offset) for call in self.calls_in(line))
            return next(call for call in calls if call.id == call_id)
        finally:
            self.at(time, key)
