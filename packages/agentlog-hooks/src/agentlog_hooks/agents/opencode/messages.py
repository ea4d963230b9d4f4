"""From one of OpenCode's messages to records."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from agentlog_format import (
    AssistantMsg,
    Command,
    Event,
    FileChange,
    HarnessMsg,
    Reasoning,
    Record,
    Request,
    ToolCall,
    UserMsg,
)
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.reading import unknown_event
from agentlog_hooks.adapting.user_answers import move_to_prompt
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.calls import user_words, was_refused
from agentlog_hooks.agents.opencode.changes import Step
from agentlog_hooks.agents.opencode.conversation import StoredMessage
from agentlog_hooks.agents.opencode.requests import model_name, request_of

_COMPACTIONS = LineDecoder[wire.Compaction](wire.Compaction)
_SHELL_STUB = "The following tool was executed by the user"
# 2.x tells the model what a `!` command, or one of its own in the background, has printed.
_SHELL_REPEAT = "The following shell command was executed by the user"
_SHELL_REPORT = re.compile(r'<shell id="[^"]*" state="[^"]*" command="(.*?)">\n(.*)', re.DOTALL)
_SUBAGENT_OPENING = "You are a subagent spawned by another session.\n"
# 2.x's `run --file` puts a file's content into the prompt.
_INLINED_FILE = re.compile(r'\n\n(?=<file name=".*">\n)')
# Parts and rows that say nothing of their own. A damaged one, counted already, has no type.
_SILENT = frozenset(
    ("", "step-start", "step-finish", "patch", "snapshot", "agent", "location-switched")
)


class Translator:
    """Translates the messages of one session."""

    def __init__(
        self,
        version: str | None,
        is_attended: bool,
        step_of: Callable[[StoredMessage], Step],
        command_of: Callable[[str], Command | None],
    ) -> None:
        self._version, self._is_attended = version, is_attended
        self._step_of, self._command_of = step_of, command_of

    def records(self, entry: StoredMessage, is_over: bool) -> Iterator[Record]:
        """Yield a message's records. Of one that is not over, only those that cannot change."""
        message, kind = entry.message, entry.message.type
        if kind == "assistant":
            yield from self._reply(entry, is_over)
        elif kind == "user":
            yield from self._prompt(entry)
        elif kind == "synthetic" and wire.field_of(message.metadata, "source") == "shell":
            yield from _shell_report(entry)
        elif kind in ("system", "synthetic", "skill"):
            role = "system" if kind == "system" else "user"
            yield from _harness(entry, "0", message.text, role=role)
            if kind == "skill":
                yield _event(entry, "skill-loaded", name=message.name, chars=len(message.text))
        elif kind == "shell":
            output = message.output.get("output") if isinstance(message.output, dict) else None
            yield from _typed_shell(entry, message.command, output if is_over else None)
        elif kind == "compaction":
            yield from _compaction(entry, self._version) if is_over else ()
        elif kind == "idle":
            yield _event(entry, kind, outcome=message.outcome)
        elif kind == "agent-switched":
            yield _event(entry, kind, agent=message.agent)
        elif kind == "model-switched":
            model, previous = model_name(message.model), model_name(message.previous)
            yield _event(entry, kind, model=model, previous=previous)
        elif kind not in _SILENT:
            at = from_ms(entry.created)
            yield unknown_event(entry.key, at, "message", kind, self._version, entry.raw)

    def _prompt(self, entry: StoredMessage) -> Iterator[Record]:
        message = entry.message
        if message.text or message.files:
            text, *files = _INLINED_FILE.split(message.text.removeprefix(_SUBAGENT_OPENING), 1)
            attached = (_attachment(file.mime, file.name) for file in message.files)
            yield from self._typed(entry, "0", "\n".join(filter(None, (text, *attached))))
            yield from _harness(entry, "files", "".join(files))
        for place, part in enumerate(message.content):
            name = str(place)
            if part.type == "text" and (part.synthetic or part.ignored):
                yield from _harness(entry, name, "" if part.text == _SHELL_STUB else part.text)
            elif part.type == "text":
                yield from self._typed(entry, name, part.text)
            elif part.type == "file":
                yield from self._typed(entry, name, _attachment(part.mime, part.filename))
            elif part.type == "subtask":
                command = Command(name=part.command, has_file=True) if part.command else None
                yield from self._typed(entry, name, part.prompt, command)
            elif part.type == "compaction":
                yield _event(entry, "compaction", reason="auto" if part.auto else "manual")
            elif part.type not in _SILENT:
                yield self._unknown_part(entry, place)

    def _typed(
        self, entry: StoredMessage, name: str, text: str, command: Command | None = None
    ) -> Iterator[Record]:
        if text.strip():
            yield UserMsg(
                t=from_ms(entry.created),
                id=f"{entry.key}:{name}",
                message=entry.key,
                content=text,
                agent_name=entry.message.agent,
                command=command or self._command_of(text),
            )

    def _reply(self, entry: StoredMessage, is_over: bool) -> Iterator[Record]:
        message, step = entry.message, self._step_of(entry)
        parts = message.content
        if len(parts) == 1 and parts[0].tool == "bash" and step.calls:
            # 1.x files a `!` command as a call; a model's would follow a `step-start`.
            typed = step.calls[0]
            yield from _typed_shell(entry, (typed.input or {})["command"], typed.result)
            return
        changes = step.changes() if is_over else [e for e in step.edits if e.diff is not None]
        is_summary = bytes(message.summary) == b"true"
        at, texts = from_ms(entry.created), 0
        # By their text: 2.x gives one refusal's reason to every call that awaits approval.
        answers: dict[str, UserMsg] = {}
        for place, part in enumerate(parts):
            if not (is_over or _is_whole(part, is_last=place == len(parts) - 1)):
                return
            if part.state and (call := step.calls.get(place)):
                at = call.t
                if words := user_words(call, part.state):
                    answers.setdefault(words, move_to_prompt(call, words))
                yield call
                yield from (c for c in changes if isinstance(c, FileChange) and c.call == call.id)
                yield from self._call_events(call, part.state)
            elif part.type in ("text", "reasoning"):
                began, texts = part.time.start or part.time.created, texts + 1
                at = from_ms(began) if began else at
                if part.type == "text" and (is_summary or part.synthetic):
                    kind = "compaction" if is_summary else "injected"
                    yield from _harness(entry, str(texts), part.text, kind=kind, role="assistant")
                elif part.text.strip() and not is_summary:
                    yield (AssistantMsg if part.type == "text" else Reasoning)(
                        t=at,
                        id=f"{entry.key}:{texts}",
                        message=entry.key,
                        content=part.text,
                        agent_name=message.agent or message.mode,
                    )
            elif part.type == "retry":
                data = {"error": wire.error_text(part.error), "retryAttempt": part.attempt}
                yield Event(t=at, id=f"{entry.key}:retry-{place}", kind="error", data=data)
            elif part.type not in _SILENT and part.type != "file":
                yield self._unknown_part(entry, place)
        if is_over:
            yield from (c for c in changes if not (isinstance(c, FileChange) and c.call))
            yield from _ending(entry, "compaction" if is_summary else None, self._version)
            yield from answers.values()

    def _call_events(self, call: ToolCall, state: wire.CallState) -> Iterator[Event]:
        at, given = call.ended or call.t, call.input or {}
        # `opencode run` refuses every request for permission by itself, in the same words.
        if call.cause and self._is_attended and was_refused(state):
            data: dict[str, Any] = {"toolCallId": call.id}
            yield Event(t=at, id=f"{call.id}:rejected", kind="tool-rejected", data=data)
        elif call.family == "skill" and call.status == "completed":
            name = given.get("name") or given.get("id")
            data = {"name": name, "chars": len(call.result or ""), "toolCallId": call.id}
            yield Event(t=at, id=f"{call.id}:skill", kind="skill-loaded", data=data)

    def _unknown_part(self, entry: StoredMessage, place: int) -> Event:
        kind, raw = entry.message.content[place].type, entry.raw_parts[place : place + 1]
        at, record_id = from_ms(entry.created), f"{entry.key}:part-{place}"
        return unknown_event(record_id, at, "part", kind, self._version, b"".join(raw))


def _is_whole(part: wire.Part, *, is_last: bool) -> bool:
    if part.state:
        return part.state.status not in ("pending", "streaming")
    if part.time.start or part.time.created:
        return bool(part.time.end or part.time.completed)
    # The texts of 2.x have no times.
    return not is_last or part.type not in ("text", "reasoning")


def _attachment(mime: str, name: str | None) -> str:
    """A text file is left out: its content, or a mention of it, is there already."""
    if mime.startswith("image/"):
        return "(image)"
    return "" if mime.startswith("text/") or "directory" in mime else f"(file {name or mime})"


def _harness(
    entry: StoredMessage, name: str, text: str, *, kind: str = "injected", role: str = "user"
) -> Iterator[HarnessMsg]:
    if text.strip():
        at, own = from_ms(entry.created), f"{entry.key}:{name}"
        # A summary belongs to its request. Other text must not join the prompt it came with.
        message = entry.key if kind == "compaction" else own
        yield HarnessMsg(t=at, id=own, message=message, content=text, kind=kind, role=role)


def _typed_shell(entry: StoredMessage, command: str, output: object) -> Iterator[HarnessMsg]:
    yield from _harness(entry, "command", f"!{command}", kind="command")
    yield from _shell_output(entry, "output", command, str(output or ""))


def _shell_report(entry: StoredMessage) -> Iterator[HarnessMsg]:
    text = entry.message.text
    if found := _SHELL_REPORT.match(text):
        yield from _shell_output(entry, "0", found[1], found[2].removesuffix("\n</shell>"))
    elif not text.startswith(_SHELL_REPEAT):
        # The command is somewhere in the text.
        yield from _shell_output(entry, "0", text, text)


def _shell_output(
    entry: StoredMessage, name: str, command: str, output: str
) -> Iterator[HarnessMsg]:
    for message in _harness(entry, name, output, kind="output"):
        message.command_line = command
        yield message


def _compaction(entry: StoredMessage, version: str | None) -> Iterator[Record]:
    message = entry.message
    yield _event(entry, "compaction", reason=message.reason, status=message.status)
    for row in _COMPACTIONS.decode(entry.raw):
        yield from _harness(entry, "1", row.summary, kind="compaction", role="assistant")
    yield from _ending(entry, "compaction", version)


def _ending(
    entry: StoredMessage, purpose: str | None, version: str | None
) -> Iterator[Request | Event]:
    if request := request_of(entry, purpose, version):
        yield request
    error = entry.message.error
    if wire.is_abort(error):
        yield _event(entry, "interrupted", messageId=entry.key)
    elif error:
        yield _event(entry, "error", error=wire.error_text(error))


def _event(entry: StoredMessage, kind: str, **data: object) -> Event:
    at = from_ms(entry.message.time.completed or entry.created)
    return Event(t=at, id=f"{entry.key}:{kind}", kind=kind, data=data)
