"""From the messages of a Cline session, and of its subagents, to records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Optional

import msgspec

from agentlog_format import Command, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms, plausible, to_ms
from agentlog_hooks.adapting.calls import set_mcp_server
from agentlog_hooks.adapting.forks import Fork, origin_at, trace_forks
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.sessions import SessionBuilder, SessionState, Tasks
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum, split_context
from agentlog_hooks.adapting.wire import count_without, decode_or_none, field_of
from agentlog_hooks.agents.cline import calls, store, wire
from agentlog_hooks.installing import hook_files
from agentlog_hooks.installing.client_settings import read_client_settings, section

TESTED_VERSION = "3.0.76"

_TYPED = re.compile(r'<(user_input|user_command)(?: slash="([^"]*)")?[^>]*>(.*)</\1>', re.DOTALL)


class _SessionState(SessionState):
    # Epoch ms: of the last message, and of the last compaction that is logged.
    last_ms: int = 0
    compacted_ms: int = 0


class _State(msgspec.Struct, omit_defaults=True):
    # By the agent's own id.
    sessions: dict[str, _SessionState] = {}
    tasks: Tasks = {}
    # A checksum of the last title logged.
    title: int = 0


def read(reading: Reading) -> Iterator[Batch]:
    state, own = reading.state(_State), Path(reading.source.path)
    about, forks = _description(own.parent), trace_forks(own.parent, _fork_of)
    for path in sorted(own.parent.glob(f"*{store.MESSAGES}"), key=lambda path: (path != own, path)):
        name = path.name.removesuffix(store.MESSAGES)
        native = name if path == own else f"{reading.source.key}__{name}"
        session = _Session(reading, native, state, about, forks if path == own else [])
        yield from session.read_file(path)
        if path == own and not session.start:
            return
        if path == own:
            session.add_title(state)
            yield from session.batches()


class _Session(SessionBuilder):
    tools = calls.TOOLS

    def __init__(
        self, reading: Reading, native: str, state: _State, about: dict[str, Any], forks: list[Fork]
    ) -> None:
        self.state = state.sessions.setdefault(native, _SessionState())
        super().__init__(reading, native, self.state, state.tasks)
        self._about, self._metadata, self._forks = about, section(about, "metadata"), forks
        self.branch = _text(section(self._metadata, "git").get("branch"))
        self._summary = wire.Metadata()

    def read_file(self, path: Path) -> Iterator[Batch]:
        summary = path.with_name(path.name.replace(store.MESSAGES, ".compaction.json"))
        compaction = decode_or_none(hook_files.read(summary), wire.Compaction)
        if compaction and compaction.messages:
            self._summary = compaction.messages[0].metadata
        position, decoder = self.state.position, LineDecoder[wire.Message](wire.Message)
        tail = Tail(self.reading, str(path), position, decoder, split=wire.split_messages)
        yield from self.read(tail, self._translate)
        if self.start:
            self._add_compaction(until=self._summary.generated_at)
            yield from self.batches()
        if self.reading.final and wire.is_cut_short(path, position.offset):
            self.reading.damaged += 1

    def add_title(self, state: _State) -> None:
        """Until someone names it, a session's title is the start of its first prompt."""
        title, prompt = str(self._metadata.get("title") or ""), str(self._about.get("prompt"))
        is_automatic = title.rstrip(".…") in prompt or title.endswith(" (fork)")
        if not is_automatic and checksum(title) != state.title:
            state.title = checksum(title)
            self.at(from_ms(self.state.last_ms), f"title:{state.title:x}").title(title, custom=True)

    def _translate(self, message: wire.Message) -> None:
        blocks, at = message.blocks, self._time_of(message)
        if not self.start:
            task = _typed("".join(block.text for block in blocks))
            cwd = _text(self._about.get("cwd"))
            began = from_ms(self._forks[0].at_ms) if self._forks else at
            start = self.begin(began, cwd, task=task, clock_id=True)
            start.version = _text(section(self._metadata, "sessionHistoryOrigin").get("version"))
            start.scripted = not self.is_subagent and self._about.get("interactive") is False
        self._add_compaction(until=to_ms(at))
        self.state.last_ms = to_ms(at)
        self.at(at, message.id or f"{checksum(self.tail.text.decode('utf-8', 'replace')):x}")
        with self.copied_from(origin_at(self._forks, to_ms(at))):
            if message.metadata.display_role == "error":
                self.failure("\n".join(block.text for block in blocks))
            elif message.role in ("user", "assistant"):
                self._add_request(message)
                for place, block in enumerate(blocks):
                    self._add_block(message, block, f":{place}")
            else:
                self.unknown("message", message.role, None, self.tail.text)

    def _time_of(self, message: wire.Message) -> datetime:
        at_ms = message.ts or self.state.last_ms or _started_ms(self._about)
        try:
            return plausible(from_ms(at_ms))
        except ValueError:
            raise OverflowError from None

    def _add_request(self, message: wire.Message) -> None:
        if used := message.metrics:
            model = message.model_info
            request = self.request("/".join(filter(None, (model.provider, model.id))) or None)
            read, written = used.cache_read_tokens, used.cache_write_tokens
            request.tokens_input = count_without(used.input_tokens, read, written)
            request.tokens_cache_read, request.tokens_cache_write = read, written
            request.tokens_output, request.cost = used.output_tokens, max(used.cost, 0) or None
            # Cline takes reasoning out of the output, and then drops its count.
            request.output_is_partial = any("thinking" in block.type for block in message.blocks)

    def _add_block(self, message: wire.Message, block: wire.Block, suffix: str) -> None:
        if block.type == "tool_use":
            self.start_call(call := self._call(block))
            if call.family == "subagent":
                self.note_task(call, field_of(call.input, "task"))
        elif block.type == "tool_result":
            text, errors = calls.result_of(block.content)
            has_failed = block.is_error or bool(errors)
            if ended := self.end_call(block.tool_use_id, text, has_failed=has_failed):
                self.records += calls.outcome_records(ended, errors, self.cwd)
        elif block.type in ("thinking", "redacted_thinking"):
            self.reasoning(block.thinking, self.key, suffix)
        elif block.type == "text" and message.role == "assistant":
            self.reply(block.text, self.key, suffix)
        elif block.type == "text":
            self._add_user_text(block.text, suffix, is_shown=not message.metadata.display_role)
        elif block.type == "image":
            self.prompt("(image)", suffix)
        elif block.type == "file":
            # The path comes first, so that a secret file is known as one.
            self.harness("injected", f'<file name="{block.path}">\n{block.content}', suffix)
        else:
            self.unknown("block", block.type, None, suffix=suffix)

    def _add_user_text(self, text: str, suffix: str, *, is_shown: bool) -> None:
        """Cline puts a tag around what was typed. A subagent's task has none."""
        found = _TYPED.search(text)
        is_task = self.is_subagent and not text.startswith(("[SYSTEM]", "<"))
        if not (is_shown and (found or is_task)):
            self.harness("injected", text, suffix)
            return
        context, typed = split_context(_typed(text), ["mode_notice"])
        command = Command(name=found[2], has_file=True) if found and found[2] else None
        self.prompt(typed, suffix, command=command)
        around = text[: found.start()] + text[found.end() :] if found else ""
        self.harness("injected", context + around, f"{suffix}:context")

    def calls_in(self, line: wire.Message) -> list[ToolCall]:
        self.time = self._time_of(line)
        return [self._call(block) for block in line.blocks if block.type == "tool_use"]

    def _call(self, block: wire.Block) -> ToolCall:
        call = self.new_call(block.id, block.name, calls.arguments_of(block.name, block.input))
        call.file = calls.file_of(call, self.cwd)
        server, _, bare_name = block.name.partition("__")
        if bare_name and not call.server:
            set_mcp_server(call, server, bare_name)
        return call

    def _add_compaction(self, until: int) -> None:
        """The messages do not show it. A file beside them has the latest one."""
        summary, at_ms = self._summary, self._summary.generated_at
        if summary.summary and self.state.compacted_ms < at_ms <= until:
            self.state.compacted_ms = at_ms
            self.at(from_ms(at_ms), f"compaction-{at_ms:x}")
            with self.copied_from(origin_at(self._forks, at_ms)):
                self.compaction(summary.summary, {"tokensBefore": summary.tokens_before})


def _typed(text: str) -> str:
    return found[3] if (found := _TYPED.search(text)) else text


def _text(value: object) -> Optional[str]:
    return value if isinstance(value, str) else None


def _description(folder: Path) -> dict[str, Any]:
    return read_client_settings(folder / f"{folder.name}.json")


def _started_ms(about: dict[str, Any]) -> int:
    with suppress(ValueError):
        return to_ms(plausible(msgspec.convert(about.get("started_at"), datetime)))
    return 0


def _fork_of(folder: Path) -> Optional[tuple[Fork, Path]]:
    about = _description(folder)
    origin = _text(section(section(about, "metadata"), "fork").get("forkedFromSessionId"))
    if not (origin and _started_ms(about)):
        return None
    return Fork(_started_ms(about), full_id("cline", origin)), folder.parent / Path(origin).name
