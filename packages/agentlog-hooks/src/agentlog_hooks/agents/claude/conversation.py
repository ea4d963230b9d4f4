"""One session's lines, turned into records in file order."""

import zlib
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Optional

import msgspec

from agentlog_format import AssistantMsg, Reasoning, Record, Request, SessionStart, Title, ToolCall
from agentlog_format.ids import full_id, native_id
from agentlog_hooks.adapting.reading import Batch, unknown_event
from agentlog_hooks.agents.claude import calls, forks, user_text
from agentlog_hooks.agents.claude.side_lines import attachment_records, system_records
from agentlog_hooks.agents.claude.subagents import Subagents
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


class Memory(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same session needs."""

    last_at: Optional[datetime] = None
    # The message id and output count of the last request logged; its lines can span two passes.
    last_request: tuple[str, int] = ("", 0)
    # Where the line of each call that was logged without a result begins.
    running: dict[str, int] = {}
    # Checksums of the generated and the custom title, which the client repeats every turn.
    titles: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    # In a fork, until its first line of its own: the session that the last line was copied from.
    copying_from: Optional[str] = None


class Surroundings(NamedTuple):
    """What a conversation needs to know of the files around it."""

    config_folder: Path
    subagents: Subagents
    # Returns the calls on the line that begins at an offset.
    calls_at: Callable[[int], Iterable[tuple[Block, AssistantLine]]]


class _Checkpoint(NamedTuple):
    """The state before a line that made a call while no other was running."""

    offset: int
    records: int
    last_at: Optional[datetime]
    copying_from: Optional[str]


class Conversation:
    def __init__(self, start: SessionStart, memory: Memory, surroundings: Surroundings) -> None:
        self.start = start
        self._own_id = native_id(str(start.session_id)).partition("/")[0]
        self._memory, self._around = memory, surroundings
        self._titles = list(memory.titles)
        # True while all that was read is a fork's copy, and no line has said whose.
        self.awaits_origin = False
        self._begin_batch()

    def _begin_batch(self) -> None:
        self._records: list[Record] = []
        # This batch's calls that have no result yet, and where their lines begin.
        self._running: dict[str, tuple[ToolCall, int]] = {}
        self._checkpoint: Optional[_Checkpoint] = None
        # True from a subagent's edit without details to the next response: a hook may bring them.
        self._awaits_patch = False
        self._request: Optional[Request] = None
        self._copied_until = 0
        self._folder: Optional[str] = None
        self._moves: list[tuple[int, str]] = []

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
        memory = self._memory
        line.uuid = line.uuid or f"line-{offset}"
        if memory.last_at is None and type(line) is UserLine:
            self.awaits_origin = forks.is_copied_prompt(line)
        if line.cwd != self._folder and line.cwd:
            self._folder = line.cwd
            self._moves.append((len(self._records), line.cwd))
        if type(line) is AssistantLine:
            self._assistant(line, offset)
            memory.last_at = line.timestamp
        elif type(line) is UserLine:
            self._user(line)
            memory.last_at = line.timestamp
        elif type(line) is SystemLine:
            self.add(system_records(line, self._around.config_folder))
        elif type(line) is AttachmentLine:
            self.add(attachment_records(line, self._around.config_folder))
        marked = line.request_session_id or line.forked_from or line.session_id != self._own_id
        if marked or memory.copying_from or self.awaits_origin:
            self._mark_copied(line)

    def title(self, text: str, at: datetime, offset: int, *, custom: bool) -> None:
        checksum = zlib.crc32(text.encode())
        if text and checksum != self._titles[custom]:
            self._titles[custom] = checksum
            record_id = f"title:{offset}:{checksum:x}"
            self._records.append(Title(t=at, id=record_id, content=text, custom=custom))

    def hold_back(self) -> Optional[int]:
        """Drop the running calls and all that overlaps them. Return the offset to read again."""
        if not ((self._running or self._awaits_patch) and self._checkpoint):
            return None
        offset, kept, self._memory.last_at, self._memory.copying_from = self._checkpoint
        del self._records[kept:]
        self._running.clear()
        return offset

    def flush(self) -> Batch:
        """Return the records so far, and remember what they leave open."""
        batch, memory = Batch(self.start, self._records, self._moves), self._memory
        for record in batch.records:
            if type(record) is Request and not record.purpose:
                memory.last_request = record.message, all_output(record)
            elif type(record) is ToolCall and memory.running:
                memory.running.pop(str(record.id), None)
            elif type(record) is Title:
                memory.titles[record.custom] = zlib.crc32(record.content.encode())
        memory.running.update({key: offset for key, (_, offset) in self._running.items()})
        self._begin_batch()
        return batch

    def logged_call(self, call_id: str) -> Optional[ToolCall]:
        """Read a call that was logged without its result again: a cursor holds no input."""
        if call_id in self._memory.running:
            for block, line in self._around.calls_at(self._memory.running[call_id]):
                if block.id == call_id:
                    return self._call(block, line)
        return None

    def _mark_copied(self, line: Spoken) -> None:
        """What precedes a copied line was copied too."""
        memory = self._memory
        origin = forks.stated_origin(line, self._own_id, is_subagent=bool(self.start.parent))
        if origin:
            memory.copying_from = origin
        elif line.forked_from:
            memory.copying_from = line.forked_from.session_id
        elif not (verdict := forks.is_still_copied(line)):
            if verdict is False:
                memory.copying_from, self.awaits_origin = None, False
            return
        if memory.copying_from:
            self.awaits_origin = False
            for record in self._records[self._copied_until :]:
                if type(record) is not Title:
                    record.origin = full_id("claude", memory.copying_from)
        if origin:
            # Otherwise the next reply may name an earlier origin, as in a fork of a fork.
            self._copied_until = len(self._records)

    def _assistant(self, line: AssistantLine, offset: int) -> None:
        message, at, records = line.message, line.timestamp, self._records
        blocks = _blocks(message.content)
        if message.model == "<synthetic>" or line.is_api_error_message:
            text = message.text
            records.append(user_text.harness(line, "notice", text))
            if line.is_api_error_message:
                records.append(user_text.event(line, "error", {"error": text}))
            return
        key, records_before = message.id or line.uuid, len(records)
        self._count_usage(line, key)
        for index, block in enumerate(blocks):
            record_id = f"{line.uuid}:{index}" if index else line.uuid
            if block.type == "tool_use":
                if not (self._running or self._awaits_patch):
                    memory = self._memory
                    self._checkpoint = _Checkpoint(
                        offset, records_before, memory.last_at, memory.copying_from
                    )
                call = self._call(block, line)
                records.append(call)
                self._running[str(call.id)] = call, offset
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
        self._awaits_patch = False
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
        if call.family == "subagent":
            self._around.subagents.note_call(call)
        return call

    def _user(self, line: UserLine) -> None:
        texts = []
        for block in _blocks(line.message.content):
            if block.type == "tool_result":
                self._result(block, line)
            else:
                texts.append(block.text if block.type == "text" else f"({block.type})")
        if texts and (text := user_text.joined(texts)).strip():
            self.add(user_text.user_records(line, text, self._around.config_folder))

    def _result(self, block: Block, line: UserLine) -> None:
        if running := self._running.pop(block.tool_use_id, None):
            call, _ = running
        elif logged := self.logged_call(block.tool_use_id):
            self._records.append(call := logged)
        else:
            self._records.append(calls.result_without_call(block, line))
            return
        detail = line.tool_use_result if isinstance(line.tool_use_result, Detail) else None
        calls.finish_call(call, block, line, detail)
        if call.family == "subagent":
            call.child = self._around.subagents.child_of(call, detail)
        if call.status == "completed":
            self.add(calls.changes_of(call, detail))
            if running and not detail and call.family == "edit" and self.start.parent:
                self._awaits_patch = True
        elif calls.was_refused_by_person(call, line):
            self._records.append(user_text.event(line, "tool-rejected", {"toolCallId": call.id}))
            self.add(user_text.refusal_feedback(line, call.result or ""))


def _blocks(content: "str | list[Block]") -> list[Block]:
    return [Block(type="text", text=content)] if isinstance(content, str) else content
