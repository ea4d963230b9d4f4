"""From the entries of a Pi session to records. Every branch of its tree is kept, in file order."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Optional

from agentlog_format import Command, FileChange, Request, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms, plausible, to_ms
from agentlog_hooks.adapting import diffs
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.forks import Fork, origin_at, trace_forks
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.sessions import SessionBuilder, SessionState
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.wire import count_without, field_of, text_of_blocks
from agentlog_hooks.agents.pi import store
from agentlog_hooks.agents.pi.wire import Entry, Message, Usage

TESTED_VERSION = "1.12.0"

_SILENT_ENTRIES = ("thinking_level_change", "custom", "label", "context_edit")
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,9})\s*\Z")
_ABORTED = re.compile(r"(?:Command|Operation) aborted\s*\Z")
_SKILL = re.compile(r'(<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>)\s*(.*)', re.DOTALL)
# `pi @file` puts the file's content in front of the prompt.
_ATTACHED_FILES = re.compile(r'(?:<file name="[^"\n]+">.*?</file>\s*)+', re.DOTALL)
_NUMBERED_LINE = re.compile(r"([-+ ]) *(\d{1,9}) ?(.*)", re.DOTALL)


class _State(SessionState):
    forks: list[Fork] = []  # noqa: RUF012
    model: Optional[str] = None
    # The time of the last entry, and how many before it had the same.
    last_ms: int = 0
    repeats: int = 0


def read(reading: Reading) -> Iterator[Batch]:
    session = _Session(reading)
    tail = Tail[Entry](reading, reading.source.path, session.state.position, LineDecoder(Entry))
    return session.read(tail, session.translate)


class _Session(SessionBuilder):
    tools = ToolTable(
        {
            "shell": "bash powershell",
            "read": "read",
            "edit": "edit write",
            "search": "grep find ls",
        },
        path_arguments=("path",),
    )

    def __init__(self, reading: Reading) -> None:
        self.state = reading.state(_State)
        super().__init__(reading, reading.source.key, self.state)

    def translate(self, entry: Entry) -> None:
        state, at_ms = self.state, to_ms(entry.timestamp)
        if not self.start:
            self.begin(entry.timestamp, entry.cwd, clock_id=True)
            state.forks = trace_forks(self.reading.source.path, _fork_of)
        if entry.type != "session":
            # Not the entry's own id: version 1 has none, and Pi makes some up when it opens one.
            state.last_ms, state.repeats = at_ms, (state.repeats + 1) * (at_ms == state.last_ms)
            self.at(entry.timestamp, f"{at_ms:x}-{state.repeats}")
            with self.copied_from(origin_at(state.forks, at_ms)):
                self._entry(entry)

    def _entry(self, entry: Entry) -> None:
        if entry.type == "message" and entry.message:
            self._message(entry.message)
        elif entry.type == "model_change":
            previous, self.state.model = self.state.model, _model(entry.provider, entry.model_id)
            if previous and previous != self.state.model:
                self.event("model-switched", {"model": self.state.model, "previous": previous})
        elif entry.type == "compaction":
            self.compaction(entry.summary, {"tokensBefore": entry.tokens_before})
            self._own_request("compaction", entry.usage)
        elif entry.type == "branch_summary":
            self.harness("compaction", entry.summary)
            self._own_request("branch summary", entry.usage)
        elif entry.type == "usage":
            purpose = (entry.kind or "tool").replace("_", " ")
            self._own_request(purpose, entry.usage, _model(entry.provider, entry.model))
        elif entry.type == "custom_message":
            self.harness("injected", text_of_blocks(entry.content))
        elif entry.type == "session_info":
            if entry.name:
                self.title(entry.name, custom=True)
        elif entry.type not in _SILENT_ENTRIES:
            self.unknown("record", entry.type, None, self.tail.text)

    def _message(self, message: Message) -> None:
        if message.role == "user":
            self._prompt(text_of_blocks(message.content))
        elif message.role == "assistant":
            self._response(message)
        elif message.role == "toolResult":
            self._result(message)
        elif message.role == "bashExecution":
            self.harness("command", f"!{message.command}")
            self.harness("output", message.output, ":output", command_line=message.command)
        elif message.role in ("custom", "hookMessage"):
            self.harness("injected", text_of_blocks(message.content))
        elif message.role != "system":
            self.unknown("message", message.role, None, self.tail.text)

    def _prompt(self, text: str) -> None:
        if skill := _SKILL.match(text):
            command = Command(name=f"skill:{skill[2]}", has_file=True)
            self.prompt(f"/{command.name} {skill[3]}".strip(), command=command)
            self.harness("injected", skill[1], ":context")
            self.event("skill-loaded", {"name": skill[2], "chars": len(skill[1])})
        else:
            typed_from = files.end() if (files := _ATTACHED_FILES.match(text)) else 0
            self.prompt(text[typed_from:])
            self.harness("injected", text[:typed_from], ":context")

    def _response(self, message: Message) -> None:
        self.state.model = _model(message.provider, message.response_model or message.model)
        if request := self._request(self.state.model, message.usage):
            request.started = plausible(from_ms(message.timestamp)) if message.timestamp else None
            request.ended = self.time
        for place, block in enumerate(_blocks(message)):
            kind = field_of(block, "type")
            if kind == "text":
                self.reply(text_of_blocks([block]), self.key, f":{place}")
            elif kind == "thinking":
                self.reasoning(text_of_blocks(block.get("thinking")), self.key, f":{place}")
            elif kind == "toolCall":
                self.start_call(call := self._call(block))
                if message.stop_reason in ("aborted", "error"):
                    # Pi runs no call of a response that was cut short.
                    self.end_call(str(block.get("id")), "", has_failed=True)
                    call.cause = "aborted"
            else:
                self.unknown("block", kind, None, suffix=f":{place}")
        if message.stop_reason == "aborted":
            self.event("interrupted", {"messageId": self.key})
        elif message.stop_reason == "error":
            self.failure(message.error_message or "The request failed")

    def calls_in(self, line: Entry) -> list[ToolCall]:
        self.time = line.timestamp
        blocks = _blocks(line.message or Message())
        return [self._call(block) for block in blocks if field_of(block, "type") == "toolCall"]

    def _call(self, block: dict[str, Any]) -> ToolCall:
        return self.new_call(str(block.get("id")), str(block.get("name")), block.get("arguments"))

    def _result(self, message: Message) -> None:
        text = text_of_blocks(message.content)
        self._own_request("tool", message.usage)
        if not (call := self.end_call(message.tool_call_id, text, has_failed=message.is_error)):
            return
        if message.is_error:
            if call.family == "shell" and (code := _EXIT_CODE.search(text[-100:])):
                call.exit_code = int(code[1])
            call.cause = "aborted" if _ABORTED.search(text[-100:]) else None
        elif call.family == "edit" and call.file:
            self.records.append(self._change(call, call.file, message.details))
        self.note_file(call)

    def _change(self, call: ToolCall, file: str, details: Any) -> FileChange:
        if call.tool == "write":
            return self.whole_file(call, field_of(call.input, "content") or "")
        patch, shown = field_of(details, "patch"), field_of(details, "diff")
        if isinstance(patch, str):
            return diffs.file_change(call, file, "modified", diffs.diff_of_patch(patch))
        diff = _diff_of_shown(shown) if isinstance(shown, str) else None
        return diffs.file_change(call, file, "modified", diff)

    def _own_request(
        self, purpose: str, usage: Optional[Usage], model: Optional[str] = None
    ) -> None:
        if request := self._request(model or self.state.model, usage):
            request.purpose = purpose

    def _request(self, model: Optional[str], usage: Optional[Usage]) -> Optional[Request]:
        """Pi writes zeros where a request was cut short before its counts came."""
        if not (usage and (usage.input or usage.output or usage.cache_read or usage.cache_write)):
            return None
        request = self.request(model)
        request.tokens_input, request.tokens_reasoning = usage.input, usage.reasoning
        request.tokens_output = count_without(usage.output, usage.reasoning)
        request.tokens_cache_read, request.tokens_cache_write = usage.cache_read, usage.cache_write
        request.tokens_cache_write_1h = usage.cache_write_1h
        request.cost = usage.cost.total if usage.cost and usage.cost.total > 0 else None
        return request


def _blocks(message: Message) -> list[Any]:
    content = message.content or []
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _model(provider: Optional[str], name: Optional[str]) -> Optional[str]:
    return f"{provider}/{name}" if provider and name else name


def _diff_of_shown(shown: str) -> diffs.Diff:
    """Older releases keep only the diff that they showed, with a number on each line."""
    lines = (_NUMBERED_LINE.fullmatch(line) for line in shown.split("\n"))
    marked = [line[1] + line[3] if line else " " for line in lines]
    return diffs.diff_of_hunks([(0, 0, marked)], placed=False)


def _fork_of(path: str) -> Optional[tuple[Fork, str]]:
    """Read a session's header. Its origin is looked for beside it first: homes get moved."""
    with suppress(OSError), open(path, "rb") as stream:
        for header in LineDecoder[Entry](Entry).decode(stream.readline(1 << 16)):
            if named := header.parent_session or header.branched_from:
                fork = Fork(to_ms(header.timestamp), full_id("pi", store.session_of(named)))
                beside = os.path.join(os.path.dirname(path), store.file_name(named))
                return fork, next(filter(os.path.isfile, (beside, named)), beside)
    return None
