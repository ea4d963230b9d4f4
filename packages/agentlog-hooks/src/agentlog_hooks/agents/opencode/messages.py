"""From one of OpenCode's messages to records."""

from __future__ import annotations

import re
from typing import Any

from agentlog_format import Command, Event, FileChange, HarnessMsg, Request, UserMsg
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.builder import RecordBuilder, TextRecord
from agentlog_hooks.adapting.calls import move_answer_to_prompt, refusal_event, skill_event
from agentlog_hooks.adapting.todos import whole_list_event
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.calls import user_words, was_refused
from agentlog_hooks.agents.opencode.changes import OpenCodeStep
from agentlog_hooks.agents.opencode.conversation import StoredMessage
from agentlog_hooks.agents.opencode.templates import Templates

_COMPACTIONS = LineDecoder[wire.Compaction](wire.Compaction)
_SHELL_STUB = "The following tool was executed by the user"
# 2.x tells the model what a `!` command, or one of its own in the background, has printed.
_SHELL_REPEAT = "The following shell command was executed by the user"
_SHELL_REPORT = re.compile(r'<shell id="[^"]*" state="[^"]*" command="(.*?)">\n(.*)', re.DOTALL)
_SUBAGENT_OPENING = "You are a subagent spawned by another session.\n"
# 2.x's `run --file` puts a file's content into the prompt.
_INLINED_FILE = re.compile(r'\n\n(?=<file name=".*">\n)')
# Parts and rows that say nothing of their own. A damaged one, counted already, has no type.
_IGNORED_TYPES = frozenset(
    ("", "step-start", "step-finish", "patch", "snapshot", "agent", "location-switched")
)
_NO_TOKENS = wire.TokenCounts()
# From this release on, the client takes reasoning out of the output count.
_SEPARATES_REASONING = (1, 3, 16)
_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
# Google and xAI report the two apart themselves. OpenRouter adds them up for every model.
_REPORTS_REASONING_APART = re.compile(r"(?!openrouter/).*(?:gemini|grok)", re.IGNORECASE)
_SERVICE_TIERS = ("fast", "priority", "flex", "batch")


class MessageTranslator(RecordBuilder):
    """Translates one message. Of one that is not over, only the parts that cannot change."""

    def __init__(
        self, stored: StoredMessage, is_over: bool, version: str | None, templates: Templates
    ) -> None:
        super().__init__()
        self._stored, self._message, self._is_over = stored, stored.message, is_over
        self._version, self._templates = version, templates
        self.at(from_ms(stored.created), stored.key)
        # Of the latest part that had a time. A part with none takes it.
        self._part_time = self.time

    def add_text(self, record: TextRecord) -> None:
        if isinstance(record, HarnessMsg):
            # A summary belongs to its request. Other text must not join the prompt it came with.
            record.message = self.key if record.kind == "compaction" else record.id
        elif isinstance(record, UserMsg):
            record.message, record.agent_name = self.key, self._message.agent
            record.command = record.command or self._templates.command_of(record.content)
        else:
            record.t, record.agent_name = self._part_time, self._message.agent or self._message.mode
        super().add_text(record)

    def translate(self) -> None:
        """Add the records of any message but the model's, which `translate_reply` takes."""
        message, kind = self._message, self._message.type
        if kind == "user":
            self._user_message()
        elif kind == "synthetic" and field_of(message.metadata, "source") == "shell":
            if found := _SHELL_REPORT.match(message.text):
                output = found[2].removesuffix("\n</shell>")
                self.harness("output", output, ":0", command_line=found[1])
            elif not message.text.startswith(_SHELL_REPEAT):
                # The command is somewhere in the text.
                self.harness("output", message.text, ":0", command_line=message.text)
        elif kind in ("system", "synthetic", "skill"):
            role = "system" if kind == "system" else "user"
            self.harness("injected", message.text, ":0", role=role)
            if kind == "skill":
                self._event("skill-loaded", name=message.name, chars=len(message.text))
        elif kind == "shell":
            self._shell(message.command, self._is_over and field_of(message.output, "output"))
        elif kind == "compaction":
            if self._is_over:
                self._event(kind, reason=message.reason, status=message.status)
                for row in _COMPACTIONS.decode(self._stored.raw):
                    self.harness(kind, row.summary, ":1", role="assistant")
                self._end_request("compaction")
        elif kind == "idle":
            self._event(kind, outcome=message.outcome)
        elif kind == "agent-switched":
            self._event(kind, agent=message.agent)
        elif kind == "model-switched":
            self._event(
                kind, model=_model_name(message.model), previous=_model_name(message.previous)
            )
        elif kind not in _IGNORED_TYPES:
            self.unknown("message", kind, self._version, self._stored.raw)

    def _user_message(self) -> None:
        message = self._message
        text, *files = _INLINED_FILE.split(message.text.removeprefix(_SUBAGENT_OPENING), 1)
        attached = (_attachment(file.mime, file.name) for file in message.files)
        self.prompt("\n".join(filter(None, (text, *attached))), ":0")
        self.harness("injected", "".join(files), ":files")
        for place, part in enumerate(message.content):
            suffix = f":{place}"
            if part.type == "text" and (part.synthetic or part.ignored):
                self.harness("injected", "" if part.text == _SHELL_STUB else part.text, suffix)
            elif part.type == "text":
                self.prompt(part.text, suffix)
            elif part.type == "file":
                self.prompt(_attachment(part.mime, part.filename), suffix)
            elif part.type == "subtask":
                command = Command(name=part.command, has_file=True) if part.command else None
                self.prompt(part.prompt, suffix, command=command)
            elif part.type == "compaction":
                self._event("compaction", reason="auto" if part.auto else "manual")
            else:
                self._other_part(place)

    def translate_reply(self, step: OpenCodeStep, *, is_attended: bool) -> None:
        """Add the records of a message from the model. Unattended, no person can refuse a call."""
        parts, is_over, records = self._message.content, self._is_over, self.records
        if len(parts) == 1 and parts[0].tool == "bash" and step.calls:
            # 1.x files a `!` command as a call; a model's would follow a `step-start`.
            self._shell((step.calls[0].input or {})["command"], step.calls[0].result)
            return
        changes = step.changes() if is_over else [e for e in step.edits if e.diff is not None]
        is_summary = bytes(self._message.summary) == b"true"
        texts = 0
        # By their text: 2.x gives one refusal's reason to every call that awaits approval.
        answers: dict[str, UserMsg] = {}
        for place, part in enumerate(parts):
            if not (is_over or _is_whole(part, is_last=place == len(parts) - 1)):
                return
            if part.state and (call := step.calls.get(place)):
                self._part_time, given = call.t, call.input or {}
                if words := user_words(call, part.state):
                    answers.setdefault(words, move_answer_to_prompt(call, words))
                records.append(call)
                records += (c for c in changes if isinstance(c, FileChange) and c.call == call.id)
                records += whole_list_event(call, "todos", "content")
                # `opencode run` refuses every request for permission by itself, in the same words.
                if call.cause and is_attended and was_refused(part.state):
                    records.append(refusal_event(call))
                elif call.family == "skill" and call.status == "completed":
                    records.append(skill_event(call, given.get("name") or given.get("id")))
            elif part.type in ("text", "reasoning"):
                texts += 1
                self._text_part(part, f":{texts}", is_summary)
            elif part.type == "retry":
                data = {"error": wire.error_text(part.error), "retryAttempt": part.attempt}
                key = f"{self.key}:retry-{place}"
                records.append(Event(t=self._part_time, id=key, kind="error", data=data))
            elif part.type != "file":
                self._other_part(place)
        if is_over:
            records += (c for c in changes if not (isinstance(c, FileChange) and c.call))
            self._end_request("compaction" if is_summary else None)
            records += answers.values()

    def _text_part(self, part: wire.Part, suffix: str, is_summary: bool) -> None:
        if began := part.time.start or part.time.created:
            self._part_time = from_ms(began)
        if part.type == "text" and (is_summary or part.synthetic):
            kind = "compaction" if is_summary else "injected"
            self.harness(kind, part.text, suffix, role="assistant")
        elif not is_summary:
            add = self.reply if part.type == "text" else self.reasoning
            add(part.text, self.key, suffix)

    def _other_part(self, place: int) -> None:
        if (kind := self._message.content[place].type) not in _IGNORED_TYPES:
            raw = b"".join(self._stored.raw_parts[place : place + 1])
            self.unknown("part", kind, self._version, raw, f":part-{place}")

    def _shell(self, command: str, output: object) -> None:
        self.harness("command", f"!{command}", ":command")
        self.harness("output", str(output or ""), ":output", command_line=command)

    def _end_request(self, purpose: str | None) -> None:
        if request := _request_of(self._stored, purpose, self._version):
            self.records.append(request)
        if wire.is_abort(error := self._message.error):
            self._event("interrupted", messageId=self.key)
        elif error:
            self._event("error", error=wire.error_text(error))

    def _event(self, kind: str, **data: object) -> None:
        """Add an event at the end of the message."""
        self.event(kind, data)
        self.records[-1].t = from_ms(self._message.time.completed or self._stored.created)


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


def _model_name(model: Any) -> str | None:
    """Return `provider/id`."""
    if not field_of(model, "id"):
        return None
    return f"{model.get('providerID')}/{model['id']}"


def _request_of(stored: StoredMessage, purpose: str | None, version: str | None) -> Request | None:
    """Return None if no model answered: the request failed, or the client made up the message."""
    message = stored.message
    is_1x = message.model_id is not None
    steps: list[wire.TokenCounts] = []
    began, ended, has_step, has_answer = None, message.time.streamed, not is_1x, False
    for part in message.content:
        if part.state or part.text:
            has_answer = True
            if is_1x:
                # There a message completes only when its calls have, long after the response.
                start = (part.state or part).time.start
                began, ended = began or start, (start if part.state else part.time.end) or ended
        elif part.tokens:
            steps.append(part.tokens)
        elif part.type == "step-start":
            has_step = True
    model = f"{message.provider_id}/{message.model_id}" if is_1x else _model_name(message.model)
    # The oldest releases put several steps in a message, which keeps only the last one's usage.
    steps = steps if len(steps) > 1 else [message.tokens or _NO_TOKENS]
    is_old = is_1x and _predates_separate_reasoning(version)
    overlaps = [_reasoning_within_output(step, model, is_old=is_old) for step in steps]
    counts = tuple(map(sum, zip(*map(_counts, steps, overlaps))))
    if not (any(counts) or (has_step and has_answer)):
        return None
    ended, started = ended or message.time.completed, from_ms(stored.created)
    tier = field_of(message.native, "serviceTier")
    request = Request(
        t=from_ms(began) if began else started,
        id=f"{stored.key}:request",
        message=stored.key,
        model=model,
        started=started,
        ended=from_ms(ended) if ended else None,
        agent_name=None if purpose else message.agent or message.mode,
        purpose=purpose,
        web_searches=sum(map(_is_providers_search, message.content)) or None,
        service_tier=tier if tier in _SERVICE_TIERS else None,
        # The client writes 0 for a model whose price it does not know, and charges twice for
        # reasoning that it counts twice.
        cost=None if any(overlaps) else message.cost or None,
    )
    if any(counts):
        request.tokens_input, request.tokens_output, request.tokens_reasoning = counts[:3]
        request.tokens_cache_read, request.tokens_cache_write = counts[3:]
    else:
        # It writes zeros for a request that was cut short.
        request.output_is_partial = True
    return request


def _predates_separate_reasoning(version: str | None) -> bool:
    found = _VERSION.match(version or "")
    return not found or tuple(map(int, found.groups())) < _SEPARATES_REASONING


def _reasoning_within_output(tokens: wire.TokenCounts, model: str | None, *, is_old: bool) -> int:
    """Return how much of the output count is also in the reasoning count."""
    reasoning = max(tokens.reasoning or 0, 0)
    if tokens.total:
        return reasoning if sum(_counts(tokens, 0)) > tokens.total else 0
    is_apart = reasoning > (tokens.output or 0) or _REPORTS_REASONING_APART.match(model or "")
    return reasoning if is_old and not is_apart else 0


def _counts(tokens: wire.TokenCounts, overlap: int) -> tuple[int, ...]:
    output = (tokens.output or 0) - overlap
    counts = tokens.input, output, tokens.reasoning, tokens.cache.read, tokens.cache.write
    return tuple(max(count or 0, 0) for count in counts)


def _is_providers_search(part: wire.Part) -> bool:
    """The client's own `websearch` tool asks another service, which the provider does not bill."""
    if not (part.state and part.state.status == "completed"):
        return False
    by_provider = part.executed or field_of(part.metadata, "providerExecuted")
    return bool(by_provider) and (part.tool or part.name or "").startswith("web_search")
