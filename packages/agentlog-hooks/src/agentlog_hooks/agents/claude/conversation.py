"""One session's lines, turned into records in file order."""

import zlib
from collections.abc import Callable, Iterable
from copy import copy
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Optional

import msgspec

from agentlog_format import (
    AssistantMsg,
    Reasoning,
    Record,
    Request,
    SessionStart,
    Title,
    ToolCall,
)
from agentlog_format.ids import full_id, native_id
from agentlog_hooks.adapting.reading import Batch, unknown_event
from agentlog_hooks.agents.claude import answers, calls, forks, usage, user_text
from agentlog_hooks.agents.claude.inputs import Inputs, InputState
from agentlog_hooks.agents.claude.known_names import IGNORED_BLOCKS
from agentlog_hooks.agents.claude.side_lines import system_records
from agentlog_hooks.agents.claude.subagents import Subagents
from agentlog_hooks.agents.claude.wire import (
    AssistantLine,
    AttachmentLine,
    Block,
    ConversationLine,
    Detail,
    QueueLine,
    SystemLine,
    UserLine,
)

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
# How many blocks a cursor remembers. The client repeats a line soon after it first wrote it.
_RECENT_BLOCKS = 256
_EARLY_RESULTS = 64


class Memory(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same session needs."""

    last_at: Optional[datetime] = None
    # The last request logged: its message id, its output count, and whether that is partial.
    # Its lines can span two passes.
    last_request: tuple[str, int, bool] = ("", 0, False)
    # Checksums of the latest blocks, which tell a line that was written again under a new uuid.
    recent_blocks: list[int] = []
    inputs: InputState = msgspec.field(default_factory=InputState)
    # Where the line of each call that was logged without a result begins.
    running: dict[str, int] = {}
    # The same for the latest results that had no call. Some releases write a quick one first.
    early_results: dict[str, int] = {}
    # Checksums of the generated and the custom title, which the client repeats every turn.
    titles: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    # In a fork, until its first line of its own: the session that the last line was copied from.
    copying_from: Optional[str] = None


class Surroundings(NamedTuple):
    """What a conversation needs to know of the files around it."""

    config_folder: Path
    subagents: Subagents
    # Returns what the line that begins at an offset holds. A cursor keeps offsets, not text.
    lines_at: Callable[[int], Iterable[object]]


class _Running(NamedTuple):
    call: ToolCall
    line: AssistantLine
    offset: int


class _Checkpoint(NamedTuple):
    """The state before a line that made a call while no other was running."""

    offset: int
    records: int
    blocks: int
    last_at: Optional[datetime]
    copying_from: Optional[str]
    inputs: InputState


class Conversation:
    def __init__(self, start: SessionStart, memory: Memory, surroundings: Surroundings) -> None:
        self.start = start
        self._own_id = native_id(str(start.session_id)).partition("/")[0]
        self._memory, self._around = memory, surroundings
        self._titles = list(memory.titles)
        self._inputs = Inputs(memory.inputs, surroundings.config_folder, surroundings.lines_at)
        # True while all that was read is a fork's copy, and no line has said whose.
        self.awaits_origin = False
        self._begin_batch()

    def _begin_batch(self) -> None:
        self._records: list[Record] = []
        # This batch's calls that have no result yet.
        self._running: dict[str, _Running] = {}
        # Used as an ordered set.
        self._blocks = dict.fromkeys(self._memory.recent_blocks)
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

    def take(self, line: ConversationLine, offset: int) -> None:
        """Translate the line that begins at `offset`."""
        memory = self._memory
        line.uuid = line.uuid or f"line-{offset}"
        if memory.last_at is None and type(line) is UserLine:
            self.awaits_origin = forks.is_copied_prompt(line)
        if line.cwd != self._folder and line.cwd:
            self._folder = line.cwd
            self._moves.append((len(self._records), line.cwd))
        if memory.inputs.entries and type(line) in (AssistantLine, UserLine):
            self.add(self._inputs.queued_before(line))
        if type(line) is AssistantLine:
            self._assistant(line, offset)
            memory.last_at = line.timestamp
        elif type(line) is UserLine:
            self._user(line, offset)
            memory.last_at = line.timestamp
        elif type(line) is SystemLine:
            self.add(system_records(line, self._around.config_folder))
        elif type(line) is AttachmentLine:
            self.add(self._inputs.attached(line))
        marked = line.request_session_id or line.forked_from or line.session_id != self._own_id
        if marked or memory.copying_from or self.awaits_origin:
            self._mark_copied(line)

    def take_queue_operation(self, line: QueueLine, offset: int) -> None:
        self._inputs.take_queue_operation(line, offset)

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
        memory = self._memory
        offset, records, blocks, memory.last_at, memory.copying_from, memory.inputs = (
            self._checkpoint
        )
        del self._records[records:]
        self._blocks = dict.fromkeys([*self._blocks][:blocks])
        self._running.clear()
        return offset

    def flush(self) -> Batch:
        """Return the records so far, and remember what they leave open."""
        batch, memory = Batch(self.start, self._records, self._moves), self._memory
        for record in batch.records:
            if type(record) is Request and not record.purpose:
                memory.last_request = _output_of(record)
            elif type(record) is ToolCall and memory.running:
                memory.running.pop(str(record.id), None)
            elif type(record) is Title:
                memory.titles[record.custom] = zlib.crc32(record.content.encode())
        memory.running.update({key: running.offset for key, running in self._running.items()})
        memory.recent_blocks = [*self._blocks][-_RECENT_BLOCKS:]
        self._begin_batch()
        return batch

    def logged_call(self, call_id: str) -> Optional[_Running]:
        """Read a call that was logged without its result again: a cursor holds no input."""
        if (offset := self._memory.running.get(call_id)) is not None:
            for line in self._around.lines_at(offset):
                if isinstance(line, AssistantLine):
                    for block in line.message.blocks:
                        if block.id == call_id:
                            return _Running(self._call(block, line), line, offset)
        return None

    def _is_repeat(self, owner: str, content: str) -> bool:
        """Tell whether a block was read before, and remember it."""
        checksum = zlib.crc32(owner.encode()) << 32 | zlib.crc32(content.encode())
        is_repeat = checksum in self._blocks
        self._blocks[checksum] = None
        return is_repeat

    def _mark_copied(self, line: ConversationLine) -> None:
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
        message, memory = line.message, self._memory
        if message.model == "<synthetic>" or line.is_api_error_message:
            self._records.append(user_text.harness(line, "notice", message.text))
            if line.is_api_error_message:
                self._records.append(user_text.event(line, "error", {"error": message.text}))
            return
        key, before = message.id or line.uuid, (offset, len(self._records), len(self._blocks))
        memory.inputs.request = None
        self._count_usage(line, key)
        for index, block in enumerate(message.blocks):
            content = block.text or block.thinking or block.id or block.tool_use_id or line.uuid
            if self._is_repeat(key + block.type, content):
                continue
            if block.type in _CALL_BLOCKS:
                if not (self._running or self._awaits_patch):
                    self._checkpoint = _Checkpoint(
                        *before, memory.last_at, memory.copying_from, copy(memory.inputs)
                    )
                self._records.append(call := self._call(block, line))
                self._running[str(call.id)] = _Running(call, line, offset)
                if memory.early_results:
                    self._take_early_result(block.id)
            else:
                self._block(block, line, key, f"{line.uuid}:{index}" if index else line.uuid)

    def _block(self, block: Block, line: AssistantLine, key: str, record_id: str) -> None:
        at, records = line.timestamp, self._records
        if block.type == "text":
            if block.text.strip():
                records.append(AssistantMsg(t=at, id=record_id, message=key, content=block.text))
        elif block.type == "thinking":
            if block.thinking:
                records.append(Reasoning(t=at, id=record_id, message=key, content=block.thinking))
        elif block.type.endswith("_tool_result"):
            if running := self._awaiting(block.tool_use_id):
                calls.finish_server_call(running.call, block, at)
        elif block.type == "compaction":
            summary = calls.result_text(block.content)
            records.append(user_text.harness(line, "compaction", summary, suffix=":summary"))
            records.append(user_text.event(line, "compaction", {"trigger": "auto"}))
        elif block.type not in IGNORED_BLOCKS:
            records.append(unknown_event(record_id, at, "block", block.type, line.version))

    def _count_usage(self, line: AssistantLine, key: str) -> None:
        """Each line of a response repeats its usage, and only the highest output count is final."""
        message, logged = line.message, self._memory.last_request
        output = (message.usage.output_tokens or 0) if message.usage else 0
        is_partial = usage.has_early_count(message)
        request = self._request if self._request and self._request.message == key else None
        known_key, known_output, was_partial = _output_of(request) if request else logged
        if (key, output) == (known_key, known_output):
            # The count stays partial, once one line has shown that, until a stop reason comes.
            is_partial = is_partial or (was_partial and not message.stop_reason)
            is_news = is_partial != was_partial
        else:
            is_lower = key == known_key and output < known_output
            is_news = not (self._is_repeat(key, str(output)) or is_lower)
        if is_news:
            request = request or self._new_request(line, key)
            request.output_is_partial = is_partial
            if message.usage:
                usage.set_usage(request, message.usage)
            if (key, output) == logged[:2]:
                # An earlier batch has a record with this count, and so with this id.
                request.id = f"{key}:usage:{line.uuid}"
        for separate in usage.separate_requests(line, key):
            if not self._is_repeat("request", str(separate.id)):
                self._records.append(separate)

    def _new_request(self, line: AssistantLine, key: str) -> Request:
        self._awaits_patch = False
        self._request = Request(
            t=line.timestamp,
            id=f"{key}:usage",
            message=key,
            model=line.message.model,
            started=self.last_at,
            branch=line.git_branch or None,
        )
        self._records.append(self._request)
        return self._request

    def _call(self, block: Block, line: AssistantLine) -> ToolCall:
        name = f"mcp__{block.server_name}__{block.name}" if block.server_name else block.name
        call = calls.new_call(block.id or line.uuid, name, block.input, line.timestamp)
        call.message = line.message.id or line.uuid
        if call.family == "subagent":
            self._around.subagents.note_call(call)
        return call

    def _awaiting(self, call_id: str) -> Optional[_Running]:
        """Return the call that a result belongs to. One from an earlier batch is given again."""
        if running := self._running.pop(call_id, None):
            return running
        if logged := self.logged_call(call_id):
            self._records.append(logged.call)
        return logged

    def _user(self, line: UserLine, offset: int) -> None:
        words, has_more = [], False
        for block in line.message.blocks:
            if block.type != "tool_result":
                has_more = True
            elif said := self._result(block, line, offset):
                words.append(said)
        if words or has_more:
            self.add(self._inputs.typed(line, offset, "\n".join(words)))

    def _take_early_result(self, call_id: str) -> None:
        if (offset := self._memory.early_results.get(call_id)) is not None:
            for line in self._around.lines_at(offset):
                if isinstance(line, UserLine):
                    for block in line.message.blocks:
                        if block.tool_use_id == call_id:
                            self._result(block, line, offset)

    def _result(self, block: Block, line: UserLine, offset: int) -> str:
        """Finish a call, and return any words of the user's that its result holds."""
        is_in_batch = block.tool_use_id in self._running
        is_awaited = is_in_batch or block.tool_use_id in self._memory.running
        if self._is_repeat("result", block.tool_use_id) and not is_awaited:
            return ""
        if not (running := self._awaiting(block.tool_use_id)):
            self._records.append(calls.result_without_call(block, line))
            early = [*self._memory.early_results.items(), (block.tool_use_id, offset)]
            self._memory.early_results = dict(early[-_EARLY_RESULTS:])
            return ""
        call = running.call
        detail = line.tool_use_result if isinstance(line.tool_use_result, Detail) else None
        calls.finish_call(call, block, line, detail)
        if call.family == "subagent":
            call.child = self._around.subagents.child_of(call, detail)
        if call.status == "completed":
            self.add(calls.changes_of(call, detail))
            if is_in_batch and not detail and call.family == "edit" and self.start.parent:
                self._awaits_patch = True
            if call.tool == "WebSearch":
                self.add(usage.search_requests(call, running.line, detail))
            return answers.answers_to(call, detail) if call.family == "question" else ""
        words = answers.words_on_refusing(call, line)
        if words or calls.was_refused_by_person(call, line):
            self._records.append(user_text.event(line, "tool-rejected", {"toolCallId": call.id}))
        return words


def _output_of(request: Request) -> tuple[str, int, bool]:
    return request.message, usage.all_output(request), request.output_is_partial
