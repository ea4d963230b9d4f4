"""From the lines of a Qwen Code session, and of its subagents, to records."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Optional

import msgspec

from agentlog_format import Command, Request, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.sessions import SessionBuilder, SessionState, Tasks
from agentlog_hooks.adapting.tail import Position, Tail
from agentlog_hooks.adapting.text import split_context
from agentlog_hooks.adapting.wire import count_without, field_of
from agentlog_hooks.agents.qwen import store, wire
from agentlog_hooks.agents.qwen.calls import TOOLS, outcome_records, tool_and_arguments
from agentlog_hooks.installing.client_settings import read_client_settings

TESTED_VERSION = "0.35.1"

_REFERENCED_FILES = "\n--- Content from referenced files ---"
_CONTEXT_TAGS = ("system-reminder", "qwen:user-prompt-submit-context")
# In the prompt id of a request that is part of the main conversation.
_MAIN_TURN = "########"
_META = ".meta.json"


class _SessionState(SessionState):
    # The key of the last line with usage. A subagent's calls are on a later line of their own.
    response: Optional[str] = None


class _State(msgspec.Struct, omit_defaults=True):
    # By the agent's own id.
    sessions: dict[str, _SessionState] = {}
    tasks: Tasks = {}
    telemetry: Position = msgspec.field(default_factory=Position)


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source

    def tail_of(path: str, position: Position) -> Tail[wire.Line]:
        return Tail(reading, path, position, LineDecoder(wire.Line))

    def translate_in_order(line: wire.Line) -> None:
        while main.start and telemetry and telemetry[0].timestamp <= line.timestamp:
            main.translate(telemetry.popleft())
        main.translate(line)

    main, telemetry = _Session(reading, source.key, state), deque[wire.Line]()
    with suppress(FileNotFoundError):
        path = source.path.removesuffix(store.SUFFIX) + store.TELEMETRY
        telemetry.extend(chain.from_iterable(tail_of(path, state.telemetry)))
    yield from main.read(tail_of(source.path, main.state.position), translate_in_order)
    if not main.start:
        state.telemetry = Position()
        return
    for line in telemetry:
        main.translate(line)
    yield from main.batches()
    for path in store.subagent_files(store.subagents_folder(source.path, source.key)):
        child = _Session(reading, f"{source.key}/{Path(path).stem.removeprefix('agent-')}", state)
        meta = read_client_settings(Path(path.removesuffix(store.SUFFIX) + _META))
        child.model = field_of(meta.get("persistedCliFlags"), "model")
        yield from child.read(tail_of(path, child.state.position), child.translate)


class _Session(SessionBuilder):
    tools = TOOLS
    # Of a subagent, whose lines do not name it.
    model: Optional[str] = None

    def __init__(self, reading: Reading, native_id: str, state: _State) -> None:
        self.state = state.sessions.setdefault(native_id, _SessionState())
        super().__init__(reading, native_id, self.state, state.tasks)
        # By session: the session from which each of its lines was copied, by the line's id.
        self._copies: dict[str, dict[str, str]] = {}

    def translate(self, line: wire.Line) -> None:
        if not self.start:
            start = self.begin(line.timestamp, line.cwd, task=_text(line.message))
            start.version, start.agent_name = line.version, line.agent_name
        self.at(line.timestamp, line.uuid).branch = line.git_branch
        self.work_in(line.cwd)
        origin = self._origin(line)
        with self.copied_from(origin and full_id("qwen", origin)):
            if line.type == "user":
                self._user_message(line)
            elif line.type == "assistant":
                self._response(line)
            elif line.type == "tool_result":
                self._results(line)
            elif line.type == "system":
                self._system_line(line, line.system_payload, origin)
            else:
                self.unknown("record", line.type, line.version, self.tail.text)

    def _user_message(self, line: wire.Line) -> None:
        text = _text(line.message)
        is_typed = line.provenance in (None, "real_user")
        if not (is_typed and line.subtype in (None, "mid_turn_user_message")):
            self.harness("injected", text)
            return
        text, has_files, files = text.partition(_REFERENCED_FILES)
        context, typed = split_context(text, _CONTEXT_TAGS)
        self.prompt(typed.strip() if has_files else typed)
        self.harness("injected", context + has_files + files, ":context")

    def _response(self, line: wire.Line) -> None:
        if line.usage_metadata or line.model:
            self.state.response = self.key
            self._request(line.model or self.model, line.usage_metadata or wire.Usage())
        message = self.state.response or self.key
        for place, part in enumerate(line.message.parts):
            if part.function_call:
                self.start_call(call := self._call(part.function_call))
                call.message = message
                if call.family == "subagent":
                    self.note_task(call, field_of(call.input, "prompt"))
            else:
                (self.reasoning if part.thought else self.reply)(part.text, message, f":{place}")

    def calls_in(self, line: wire.Line) -> list[ToolCall]:
        self.time = line.timestamp
        return [self._call(part.function_call) for part in line.message.parts if part.function_call]

    def _call(self, given: wire.FunctionCall) -> ToolCall:
        return self.new_call(given.id, *tool_and_arguments(given))

    def _results(self, line: wire.Line) -> None:
        for result in filter(None, (part.function_response for part in line.message.parts)):
            error = field_of(result.response, "error")
            text = str(error or field_of(result.response, "output") or "")
            has_failed = bool(error) or line.tool_call_result.status == "error"
            if call := self.end_call(result.id, text, has_failed=has_failed):
                self.records += outcome_records(call, line.tool_call_result)

    def _system_line(self, line: wire.Line, payload: wire.Payload, origin: Optional[str]) -> None:
        if line.subtype == "ui_telemetry":
            self._telemetry(payload.ui_event or wire.Telemetry(), origin or self.native_id)
        elif line.subtype == "chat_compression":
            data = {"reason": field_of(payload.info, "triggerReason")}
            data["tokensBefore"] = field_of(payload.info, "originalTokenCount")
            self.compaction("".join(map(_text, payload.compressed_history[:1])), data)
        elif line.subtype == "custom_title":
            if payload.custom_title and not origin:
                self.title(payload.custom_title, custom=payload.title_source != "auto")
        elif line.subtype == "slash_command":
            words = payload.raw_command.lstrip("/").split()
            if payload.phase == "invocation" and words:
                command = Command(name=words[0], has_file=payload.sent_to_model)
                self.harness("command", payload.raw_command, command=command)
        elif line.subtype not in wire.SILENT_SUBTYPES:
            self.unknown("record", line.subtype, line.version, self.tail.text)

    def _telemetry(self, event: wire.Telemetry, session: str) -> None:
        """Only this shows a failed request, and the tokens of one that no transcript has."""
        if event.name == "qwen-code.api_error":
            self.event("error", {"error": event.error_message})
        elif event.name == "qwen-code.api_response" and _MAIN_TURN not in event.prompt_id:
            subagent = event.prompt_id.partition("#")[2].rpartition("#")[0]
            folder = store.subagents_folder(self.reading.source.path, session)
            if not os.path.exists(os.path.join(folder, f"agent-{subagent}{_META}")):
                is_compaction = event.prompt_id.startswith("compress")
                request = self._request(event.model, event.usage)
                request.purpose = "compaction" if is_compaction else "tool"
                request.agent_name = event.subagent_name

    def _request(self, model: Optional[str], usage: wire.Usage) -> Request:
        request = self.request(model if isinstance(model, str) else None)
        prompt, output = usage.prompt_token_count, usage.candidates_token_count
        cached, thoughts = usage.cached_content_token_count, usage.thoughts_token_count
        request.tokens_input, request.tokens_cache_read = count_without(prompt, cached), cached
        # Google's API counts reasoning apart from the output. The others count it as part of that.
        is_apart = usage.total_token_count == (prompt or 0) + (output or 0) + (thoughts or 0)
        request.tokens_output = output if is_apart else count_without(output, thoughts)
        request.tokens_reasoning = thoughts
        return request

    def _origin(self, line: wire.Line) -> Optional[str]:
        """A fork of a fork names only the nearer of the two."""
        origin, seen = line.forked_from.session_id if line.forked_from else None, set()
        while origin and origin not in seen:
            seen.add(origin)
            origin = self._copies_in(origin).get(line.uuid, origin)
        return origin

    def _copies_in(self, session: str) -> dict[str, str]:
        if session not in self._copies:
            copies = self._copies[session] = {}
            decoder = LineDecoder[wire.Lineage](wire.Lineage)
            for suffix in (store.SUFFIX, store.TELEMETRY):
                path = Path(self.reading.source.path).parent / (Path(session).name + suffix)
                with suppress(OSError, ValueError), path.open("rb") as stream:
                    lines = (text for text, _ in complete_lines(stream) if b'"forkedFrom"' in text)
                    found = (line for text in lines for line in decoder.decode(text))
                    copies.update(
                        (x.uuid, x.forked_from.session_id) for x in found if x.forked_from
                    )
        return self._copies[session]


def _text(message: wire.Message) -> str:
    texts = ("(image)" if part.inline_data else part.text for part in message.parts)
    return "\n".join(filter(None, texts))
