"""One response of the model: its usage, thoughts, text and calls."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from agentlog_format import AssistantMsg, Reasoning, Record, Request
from agentlog_hooks.agents.gemini.calls import call_records
from agentlog_hooks.agents.gemini.wire import Line, text_of


def is_reply(line: Line) -> bool:
    """The client also writes in the model's name, always as parts and with no model or usage."""
    return bool(line.model or line.tokens or line.tool_calls or isinstance(line.content, str))


def reply_records(line: Line, at: datetime, asked: datetime | None) -> Iterator[list[Record]]:
    """Yield groups of records. A group is new, or already logged, as its first record is."""
    key = str(line.id)
    yield [_request(line, at, asked)]
    for index, thought in enumerate(line.thoughts or ()):
        subject = f"**{thought.subject}** " if thought.subject else ""
        if text := (subject + (thought.description or "")).strip():
            yield [Reasoning(t=at, id=f"{key}:thought:{index}", message=key, content=text)]
    if (text := text_of(line.content)).strip():
        yield [AssistantMsg(t=at, id=key, message=key, content=text)]
    for index, call in enumerate(line.tool_calls or ()):
        yield list(call_records(call, call.id or f"{key}:call:{index}", key, at))


def _request(line: Line, at: datetime, asked: datetime | None) -> Request:
    key = str(line.id)
    request = Request(t=at, id=f"{key}:usage", message=key, model=line.model, started=asked)
    if tokens := line.tokens:
        # Usage can arrive in a later copy of the message, so it needs an id of its own.
        request.id = f"{key}:usage:{tokens.output}"
        request.tokens_input = max(tokens.input - tokens.cached, 0) + tokens.tool
        request.tokens_cache_read = tokens.cached
        request.tokens_output, request.tokens_reasoning = tokens.output, tokens.thoughts
    return request
