"""One session's lines, turned into records in file order."""

from datetime import datetime
from pathlib import Path
from typing import Optional
from zlib import crc32

import msgspec

from agentlog_format import Request, SessionStart, Title, ToolCall
from agentlog_format.ids import full_id, native_id
from agentlog_hooks.adapting.calls import search_request
from agentlog_hooks.adapting.git_output import pull_request_url
from agentlog_hooks.adapting.pending import Checkpoint, PendingCalls
from agentlog_hooks.adapting.reading import Batch, StartOver
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.claude import calls, usage, wire
from agentlog_hooks.agents.claude.builder import INTERRUPTED, ClaudeBuilder, text_of
from agentlog_hooks.agents.claude.inputs import InputState, LinesAt
from agentlog_hooks.agents.claude.known_names import IGNORED_BLOCKS
from agentlog_hooks.agents.claude.subagents import Subagents
from agentlog_hooks.agents.claude.wire import AssistantLine, Block, ConversationLine, UserLine

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
# How many blocks a cursor remembers. The client repeats a line soon after it first wrote it.
_RECENT_BLOCKS = 256
_EARLY_RESULTS = 64


class ConversationState(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same session needs."""

    last_at: Optional[datetime] = None
    # The last request logged: its message id, its output count, and whether that is partial.
    # Its lines can span two passes.
    last_request: tuple[str, int, bool] = ("", 0, False)
    # Checksums of the latest blocks, which tell a line that was written again under a new uuid.
    recent_blocks: list[int] = []
    inputs: InputState = msgspec.field(default_factory=InputState)
    # Where the line of each call that has no result yet begins.
    running: dict[str, int] = {}
    # The same for the latest results that had no call. Some releases write a quick one first.
    early_results: dict[str, int] = {}
    # Checksums of the generated and the custom title, which the client repeats every turn.
    titles: list[int] = msgspec.field(default_factory=lambda: [0, 0])
    # The same for the pull requests that it has linked.
    pull_requests: list[int] = []
    # In a fork, until its first line of its own: the session that the last line was copied from.
    copying_from: Optional[str] = None


class Conversation:
    def __init__(
        self,
        start: SessionStart,
        state: ConversationState,
        subagents: Subagents,
        config_folder: Path,
        lines_at: LinesAt,
        *,
        final: bool,
    ) -> None:
        self.start, self.state, self._final = start, state, final
        self._subagents, self._lines_at = subagents, lines_at
        self._own_id = native_id(str(start.session_id)).partition("/")[0]
        self.out = ClaudeBuilder(config_folder)
        self.pending = PendingCalls(self.out, state.running, self._read_call_again)
        # True while all that was read is a fork's copy, and no line has said whose.
        self.awaits_origin = False
        self._begin_batch()

    def _begin_batch(self) -> None:
        self.pending.end_batch()
        # Used as an ordered set.
        self._blocks = dict.fromkeys(self.state.recent_blocks)
        # Before the last line that made a call while no other ran, with the number of blocks then.
        self._checkpoint: Optional[tuple[Checkpoint, int]] = None
        # True from a subagent's edit without details to the next response: a hook may bring them.
        self._awaits_patch = False
        self._request: Optional[Request] = None
        # The origin of the records before this index is final.
        self._copied_until = 0

    def take(self, line: ConversationLine, offset: int) -> None:
        """Translate the line that begins at `offset`."""
        state, out = self.state, self.out
        line.uuid = line.uuid or f"line-{offset}"
        if state.last_at is None and type(line) is UserLine:
            self.awaits_origin = _is_copied_prompt(line)
        out.work_in(line.cwd)
        if state.inputs.entries and type(line) in (AssistantLine, UserLine):
            state.inputs.add_queued(out, line, self._lines_at)
        out.begin(line)
        if type(line) is AssistantLine:
            self._assistant(line, offset)
            state.last_at = line.timestamp
        elif type(line) is UserLine:
            self._user(line, offset)
            state.last_at = line.timestamp
        elif type(line) is wire.SystemLine:
            out.system_line(line)
        elif type(line) is wire.AttachmentLine and not state.inputs.note_attachment(line):
            out.attachment_line(line)
        self._mark_copied(line)

    def title(self, text: str, at: datetime, offset: int, *, custom: bool = False) -> None:
        if text and (number := checksum(text)) != self.state.titles[custom]:
            self.state.titles[custom] = number
            self.out.at(at, f"title:{offset}:{number:x}").title(text, custom=custom)

    def link_pull_request(self, address: str, at: datetime) -> None:
        url = pull_request_url(address)
        if url and (number := checksum(url)) not in self.state.pull_requests:
            self.state.pull_requests.append(number)
            self.out.at(at, f"link:{number:x}").event("pull_request", {"url": url})

    def hold_back(self) -> Optional[int]:
        """Leave running calls, and all since, to the next pass. Return where that is to begin."""
        if not ((self.pending.in_batch or self._awaits_patch) and self._checkpoint):
            return None
        checkpoint, blocks = self._checkpoint
        checkpoint.restore()
        self._blocks = dict.fromkeys([*self._blocks][:blocks])
        return checkpoint.offset

    def flush(self) -> Batch:
        """Return the records so far, and remember what they leave open."""
        # From the records, since a line that was held back may have raised a request's count.
        for record in reversed(self.out.records):
            if type(record) is Request and not record.purpose:
                self.state.last_request = _output_of(record)
                break
        self.state.recent_blocks = [*self._blocks][-_RECENT_BLOCKS:]
        self._begin_batch()
        return self.out.flush(self.start)

    def _is_repeat(self, owner: str, content: str) -> bool:
        """Tell whether a block was read before, and remember it."""
        key = crc32(owner.encode()) << 32 | crc32(content.encode())
        is_repeat = key in self._blocks
        self._blocks[key] = None
        return is_repeat

    def _mark_copied(self, line: ConversationLine) -> None:
        """If a fork copied this line, give its origin to its records and to those before it."""
        state = self.state
        # Newer clients name the origin on replies only. Older ones leave each line its session id.
        stated = line.request_session_id or (None if self.start.parent else line.session_id)
        origin = None if stated == self._own_id else stated
        if origin:
            state.copying_from = origin
        elif line.forked_from:
            state.copying_from = line.forked_from.session_id
        elif not (is_copied := _is_still_copied(line)):
            if is_copied is False:
                state.copying_from, self.awaits_origin = None, False
            return
        if state.copying_from:
            self.awaits_origin = False
            for record in self.out.records[self._copied_until :]:
                if type(record) is not Title:
                    record.origin = full_id("claude", state.copying_from)
        if origin:
            # Otherwise the next reply may name an earlier origin, as in a fork of a fork.
            self._copied_until = len(self.out.records)

    def _assistant(self, line: AssistantLine, offset: int) -> None:
        message, state, out = line.message, self.state, self.out
        if message.model == "<synthetic>" or line.is_api_error_message:
            out.harness("notice", message.text)
            if line.is_api_error_message:
                out.event("error", {"error": message.text})
            return
        key, state.inputs.request = message.id or line.uuid, None
        before = None if self._final else (Checkpoint(offset, out, state), len(self._blocks))
        self._count_usage(line, key)
        for index, block in enumerate(message.blocks):
            content = block.text or block.thinking or block.id or block.tool_use_id or line.uuid
            if self._is_repeat(key + block.type, content):
                continue
            if block.type in _CALL_BLOCKS:
                if not (self.pending.in_batch or self._awaits_patch):
                    self._checkpoint = before
                self.pending.add(self._new_call(block, line), offset)
                if block.id in state.early_results:
                    self._take_early_result(block.id, state.early_results[block.id])
                    out.begin(line)
            else:
                self._block(block, line, key, f":{index}" if index else "")

    def _block(self, block: Block, line: AssistantLine, key: str, suffix: str) -> None:
        out = self.out
        if block.type == "text":
            if block.text.strip():
                out.reply(block.text, key, suffix)
        elif block.type == "thinking":
            if block.thinking:
                out.reasoning(block.thinking, key, suffix)
        elif block.type.endswith("_tool_result"):
            if call := self.pending.take(block.tool_use_id):
                calls.finish_server_call(call, block, line.timestamp)
        elif block.type == "compaction":
            out.harness("compaction", calls.result_text(block.content), ":summary")
            out.event("compaction", {"trigger": "auto"})
        elif block.type not in IGNORED_BLOCKS:
            out.unknown("block", block.type, line.version, suffix=suffix)

    def _count_usage(self, line: AssistantLine, key: str) -> None:
        """Each line of a response repeats its usage, and only the highest output count is final."""
        message, logged = line.message, self.state.last_request
        output = (message.usage.output_tokens or 0) if message.usage else 0
        is_partial = usage.has_early_count(message)
        request = self._request if self._request and self._request.message == key else None
        known_key, known_output, was_partial = _output_of(request) if request else logged
        if (key, output) == (known_key, known_output):
            # The count stays partial, once one line has shown that, until a stop reason comes.
            is_partial = is_partial or (was_partial and not message.stop_reason)
            has_changed = is_partial != was_partial
        else:
            is_lower = key == known_key and output < known_output
            has_changed = not (self._is_repeat(key, str(output)) or is_lower)
        if has_changed:
            request = request or self._new_request(line, key)
            request.output_is_partial = is_partial
            if message.usage:
                usage.set_usage(request, message.usage)
            if (key, output) == logged[:2]:
                # An earlier batch has a record with this count, and so with this id.
                request.id = f"{key}:usage:{line.uuid}"
        for separate in usage.separate_requests(line, key):
            if not self._is_repeat("request", str(separate.id)):
                self.out.records.append(separate)

    def _new_request(self, line: AssistantLine, key: str) -> Request:
        request = Request(t=line.timestamp, id=f"{key}:usage", message=key, branch=self.out.branch)
        request.model, request.started = line.message.model, self.state.last_at
        self._request, self._awaits_patch = request, False
        self.out.records.append(request)
        return request

    def _new_call(self, block: Block, line: AssistantLine) -> ToolCall:
        name = f"mcp__{block.server_name}__{block.name}" if block.server_name else block.name
        call = calls.new_call(block.id or line.uuid, name, block.input, line.timestamp)
        call.message = line.message.id or line.uuid
        if call.family == "subagent":
            self._subagents.note_call(call)
        return call

    def _find_call(self, call_id: str, offset: int) -> tuple[Block, AssistantLine]:
        for line in self._lines_at(offset, AssistantLine):
            line.uuid = line.uuid or f"line-{offset}"
            for block in line.message.blocks:
                if block.type in _CALL_BLOCKS and (block.id or line.uuid) == call_id:
                    return block, line
        raise StartOver

    def _read_call_again(self, call_id: str, offset: int) -> ToolCall:
        return self._new_call(*self._find_call(call_id, offset))

    def _user(self, line: UserLine, offset: int) -> None:
        blocks = line.message.blocks
        results = [block for block in blocks if block.type == "tool_result"]
        has_more = len(results) < len(blocks)
        if words := "\n".join(filter(None, [self._result(each, line, offset) for each in results])):
            has_more = any(block.type == "text" for block in blocks)
            # Images that were pasted with the words follow the result as blocks.
            images = "" if has_more else text_of(blocks)
            self.out.answer(f"{words}\n{images}".strip())
        if has_more:
            self.state.inputs.add_typed(self.out, line, offset, self._lines_at)

    def _take_early_result(self, call_id: str, offset: int) -> None:
        for line in self._lines_at(offset, UserLine):
            for block in line.message.blocks:
                if block.tool_use_id == call_id:
                    self.out.begin(line)
                    self._result(block, line, offset)

    def _result(self, block: Block, line: UserLine, offset: int) -> str:
        """Finish a call, and return any words of the user's that its result holds."""
        call_id, records = block.tool_use_id, self.out.records
        call_offset, is_in_batch = self.state.running.get(call_id), call_id in self.pending.in_batch
        is_repeat = self._is_repeat("result", call_id)
        if call_offset is None or not (call := self.pending.take(call_id)):
            if not is_repeat:
                records.append(calls.result_without_call(block, line))
                early = [*self.state.early_results.items(), (call_id, offset)]
                self.state.early_results = dict(early[-_EARLY_RESULTS:])
            return ""
        detail = line.detail
        calls.finish_call(call, block, line, detail)
        if call.family == "subagent":
            call.child = self._subagents.child_of(call, detail)
        if call.status == "completed":
            records += calls.changes_of(call, detail)
            if call.family == "todo":
                records += calls.todo_events(call)
            if is_in_batch and not detail and call.family == "edit" and self.start.parent:
                self._awaits_patch = True
            if call.tool == "WebSearch" and (searches := usage.count_searches(call, detail)):
                made_on = self._find_call(call_id, call_offset)[1]
                request = search_request(call, made_on.message.model, searches)
                request.id, request.branch = f"{request.id}:usage", made_on.git_branch or None
                records.append(request)
            return calls.answers_to(call, detail) if call.family == "question" else ""
        words = calls.words_on_refusing(call, line)
        if words or calls.was_refused_by_person(call, line):
            self.out.event("tool-rejected", {"toolCallId": call.id})
        return words


def _is_copied_prompt(line: UserLine) -> bool:
    """Copying gives a prompt a new `promptId`, and leaves its `turnPromptId`."""
    return bool(line.turn_prompt_id and line.prompt_id and line.turn_prompt_id != line.prompt_id)


def _is_still_copied(line: ConversationLine) -> Optional[bool]:
    """Tell whether a line that names no origin is still a copy. Return None if it gives no sign."""
    if isinstance(line, AssistantLine):
        return None if line.message.model == "<synthetic>" else False
    if not isinstance(line, UserLine):
        return None
    if line.turn_prompt_id:
        return _is_copied_prompt(line)
    # No session opens with a result or an interruption.
    content = line.message.content
    if isinstance(content, str):
        return content.startswith(INTERRUPTED)
    return any(b.type == "tool_result" or b.text.startswith(INTERRUPTED) for b in content)


def _output_of(request: Request) -> tuple[str, int, bool]:
    output = (request.tokens_output or 0) + (request.tokens_reasoning or 0)
    return request.message, output, request.output_is_partial
