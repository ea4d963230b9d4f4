"""One session's lines, turned into records in file order."""

import zlib
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Optional

import msgspec

from agentlog_format import AssistantMsg, Reasoning, Record, Request, Title, ToolCall, ToolResult
from agentlog_format.ids import full_id
from agentlog_hooks.agents.claude import calls, user_text
from agentlog_hooks.agents.claude.side_lines import attachment_records, system_records
from agentlog_hooks.agents.claude.usage import all_output, set_usage
from agentlog_hooks.agents.claude.wire import (
    AssistantLine,
    AttachmentLine,
    Block,
    Detail,
    Spoken,
    SystemLine,
    UserLine,
)
from agentlog_hooks.reading import unknown_event


class Memory(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same session needs."""

    last_at: Optional[datetime] = None
    # The message id and output count of the last request logged; its lines can span two passes.
    last_request: tuple[str, int] = ("", 0)
    # Where the line of each call that was logged without a result begins.
    running: dict[str, int] = {}
    # Checksums of the generated and the custom title, which the client repeats every turn.
    titles: list[int] = msgspec.field(default_factory=lambda: [0, 0])


class Surroundings(NamedTuple):
    """What a conversation needs to know of the files around it."""

    config_folder: Path
    # Returns the calls on the line that begins at an offset.
    calls_at: Callable[[int], Iterable[tuple[Block, AssistantLine]]]
    # Notes the subagent that a call started, and returns its full id.
    child_of: Callable[[ToolCall, Optional[Detail]], Optional[str]]


class _Running(NamedTuple):
    call: ToolCall
    offset: int
    records_before: int
    last_at: Optional[datetime]


class Conversation:
    def __init__(self, native_id: str, memory: Memory, surroundings: Surroundings) -> None:
        self._own_id = native_id.partition("/")[0]
        self._memory, self._around = memory, surroundings
        self._records: list[Record] = []
        self._running: dict[str, _Running] = {}
        self._request: Optional[Request] = None
        self._titles = list(memory.titles)
        self._copied_until = 0

    @property
    def has_running_calls(self) -> bool:
        return bool(self._running)

    @property
    def last_at(self) -> Optional[datetime]:
        return self._memory.last_at

    def add(self, records: Iterable[Record]) -> None:
        self._records.extend(records)

    def take(self, line: Spoken, offset: int) -> None:
        """Translate the line that begins at `offset`."""
        line.uuid = line.uuid or f"line-{offset}"
        if isinstance(line, AssistantLine):
            self._assistant(line, offset)
            self._memory.last_at = line.timestamp
        elif isinstance(line, UserLine):
            self._user(line)
            self._memory.last_at = line.timestamp
        elif isinstance(line, SystemLine):
            self.add(system_records(line, self._around.config_folder))
        elif isinstance(line, AttachmentLine):
            self.add(attachment_records(line, self._around.config_folder))
        if line.request_session_id or line.forked_from:
            self._mark_copied(line.request_session_id or (line.forked_from or {}).get("sessionId"))

    def title(self, text: str, at: datetime, offset: int, *, custom: bool) -> None:
        checksum = zlib.crc32(text.encode())
        if text and checksum != self._titles[custom]:
            self._titles[custom] = checksum
            record_id = f"title:{offset}:{checksum:x}"
            self._records.append(Title(t=at, id=record_id, content=text, custom=custom))

    def hold_back(self) -> Optional[int]:
        """Drop all from the first running call on, and return the offset to read again from."""
        if not self._running:
            return None
        first = next(iter(self._running.values()))
        del self._records[first.records_before :]
        self._memory.last_at = first.last_at
        self._running.clear()
        return first.offset

    def flush(self) -> list[Record]:
        """Return the records so far, and remember what they leave open."""
        records, memory = self._records, self._memory
        for record in records:
            if type(record) is Request and not record.purpose:
                memory.last_request = record.message, all_output(record)
            elif type(record) is Title:
                memory.titles[record.custom] = zlib.crc32(record.content.encode())
        memory.running.update({key: running.offset for key, running in self._running.items()})
        self._records, self._running, self._request, self._copied_until = [], {}, None, 0
        return records

    def _mark_copied(self, origin: Optional[str]) -> None:
        """A fork marks only the replies that it copied; what precedes one was copied too."""
        if origin and origin != self._own_id:
            for record in self._records[self._copied_until :]:
                if type(record) is not Title:
                    record.origin = full_id("claude", origin)
            self._copied_until = len(self._records)

    def _assistant(self, line: AssistantLine, offset: int) -> None:
        message, at, records = line.message, line.timestamp, self._records
        blocks = _blocks(message.content)
        if message.model == "<synthetic>" or line.is_api_error_message:
            text = "\n".join(block.text for block in blocks)
            records.append(user_text.harness(line, "notice", text))
            if line.is_api_error_message:
                records.append(user_text.event(line, "error", {"error": text}))
            return
        key, records_before = message.id or line.uuid, len(records)
        self._count_usage(line, key)
        for index, block in enumerate(blocks):
            record_id = f"{line.uuid}:{index}" if index else line.uuid
            if block.type == "tool_use":
                call = self._call(block, line)
                records.append(call)
                self._running[str(call.id)] = _Running(call, offset, records_before, self.last_at)
            elif block.type == "text":
                if block.text.strip():
                    records.append(
                        AssistantMsg(t=at, id=record_id, message=key, content=block.text)
                    )
            elif block.type == "thinking":
                if block.thinking:
                    records.append(
                        Reasoning(t=at, id=record_id, message=key, content=block.thinking)
                    )
            elif block.type != "redacted_thinking":
                records.append(unknown_event(record_id, at, "block", block.type, line.version))

    def _count_usage(self, line: AssistantLine, key: str) -> None:
        """Each line of a response repeats its usage, and only the highest output count is final."""
        usage, request = line.message.usage, self._request
        output = (usage.output_tokens or 0) if usage else 0
        if request and request.message == key:
            if usage and output > all_output(request):
                set_usage(request, usage)
            return
        logged_key, logged_output = self._memory.last_request
        if key == logged_key and output <= logged_output:
            return
        self._request = Request(
            t=line.timestamp,
            id=f"{key}:usage",
            message=key,
            model=line.message.model,
            started=self.last_at,
            branch=line.git_branch or None,
        )
        if usage:
            set_usage(self._request, usage)
        self._records.append(self._request)

    def _call(self, block: Block, line: AssistantLine) -> ToolCall:
        call = calls.new_call(block.id or line.uuid, block.name, block.input, line.timestamp)
        call.message = line.message.id or line.uuid
        return call

    def _user(self, line: UserLine) -> None:
        texts = []
        for block in _blocks(line.message.content):
            if block.type == "tool_result":
                self._result(block, line)
            else:
                texts.append(block.text if block.type == "text" else f"({block.type})")
        if texts and (text := "\n".join(texts)).strip():
            self.add(user_text.user_records(line, text, self._around.config_folder))

    def _result(self, block: Block, line: UserLine) -> None:
        running = self._running.pop(block.tool_use_id, None)
        call = running.call if running else self._logged_call(block.tool_use_id)
        if not call:
            self._records.append(_result_without_call(block, line))
            return
        detail = line.tool_use_result if isinstance(line.tool_use_result, Detail) else None
        calls.finish_call(call, block, line, detail)
        if call.family == "subagent":
            call.child = self._around.child_of(call, detail)
        if call.status == "completed":
            self.add(calls.changes_of(call, detail))
        elif calls.was_refused_by_person(call, line):
            self._records.append(user_text.event(line, "tool-rejected", {"toolCallId": call.id}))
            self.add(user_text.refusal_feedback(line, call.result or ""))

    def _logged_call(self, call_id: str) -> Optional[ToolCall]:
        """Read an earlier pass's call again: a cursor must not hold its input."""
        if call_id in self._memory.running:
            for block, line in self._around.calls_at(self._memory.running.pop(call_id)):
                if block.id == call_id:
                    call = self._call(block, line)
                    self._records.append(call)
                    return call
        return None


def _blocks(content: "str | list[Block]") -> list[Block]:
    return [Block(type="text", text=content)] if isinstance(content, str) else content


def _result_without_call(block: Block, line: UserLine) -> ToolResult:
    text = calls.result_text(block.content)
    return ToolResult(
        t=line.timestamp,
        id=f"{block.tool_use_id}:result",
        call=block.tool_use_id,
        status="error" if block.is_error else "completed",
        result=text,
        result_chars=len(text),
    )
