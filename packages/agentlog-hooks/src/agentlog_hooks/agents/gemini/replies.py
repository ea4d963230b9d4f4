"""One response of the model: its usage, thoughts, text and calls."""

from __future__ import annotations

from datetime import datetime

from agentlog_format import Record, Request
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.calls import move_answer_to_prompt, search_request
from agentlog_hooks.agents.gemini.calls import effects_of, new_call, user_words
from agentlog_hooks.agents.gemini.wire import Line, text_of

# Text and code take three to five characters a token.
_MOST_CHARS_PER_TOKEN = 6
# The calls of one response are recorded within this time of each other.
_ONE_RESPONSE_MILLISECONDS = 500


def is_reply(line: Line) -> bool:
    """The client also writes in the model's name, always as parts and with no model or usage."""
    return bool(line.model or line.tokens or line.tool_calls or isinstance(line.content, str))


def reply_records(line: Line, at: datetime, asked: datetime | None) -> list[Record]:
    """Return the records of a response to a request that was sent at `asked`."""
    key = str(line.id)
    out = RecordBuilder().at(at, key)
    out.records.append(_request(line, at, asked))
    for index, thought in enumerate(line.thoughts or ()):
        subject = f"**{thought.subject}** " if thought.subject else ""
        out.reasoning((subject + (thought.description or "")).strip(), key, f":thought:{index}")
    out.reply(text_of(line.content), key)
    later: list[Record] = []
    for index, given in enumerate(line.tool_calls or ()):
        call = new_call(given, given.id or f"{key}:call:{index}", key, at)
        out.records += [call, *effects_of(call, given)]
        if words := user_words(call):
            later.append(move_answer_to_prompt(call, words))
        elif call.tool == "google_web_search" and call.status == "completed":
            later.append(search_request(call, line.model, 1))
    # After all the calls, which a live capture logs before any of them has ended.
    return out.records + later


def _request(line: Line, at: datetime, asked: datetime | None) -> Request:
    key = str(line.id)
    request = Request(t=at, id=f"{key}:usage", message=key, model=line.model, started=asked)
    if tokens := line.tokens:
        # Usage can arrive in a later copy of the message, so it needs an id of its own.
        request.id = f"{key}:usage:{tokens.output}"
        request.tokens_input = max(tokens.input - tokens.cached, 0) + tokens.tool
        request.tokens_cache_read = tokens.cached
        request.tokens_output, request.tokens_reasoning = tokens.output, tokens.thoughts
    if _lacks_output(line):
        request.output_is_partial = True
        # The message was perhaps logged before more calls were added to it.
        if request.tokens_output:
            request.id = f"{request.id}:partial"
    return request


def _lacks_output(line: Line) -> bool:
    """Tell whether the message holds output that its count leaves out."""
    text, calls = text_of(line.content), line.tool_calls or []
    if not line.tokens:
        # With no text, it may only hold the cancelled calls of a response that was counted.
        return bool(text.strip()) or any(call.status != "cancelled" for call in calls)
    if not (line.tokens.input or line.tokens.output):
        return bool(text.strip() or calls)
    # Older releases add a response that holds only calls to the message before, without its usage.
    times = [to_ms(call.timestamp) for call in calls if call.timestamp]
    if not times or max(times) - min(times) <= _ONE_RESPONSE_MILLISECONDS:
        return False
    chars = len(text) + sum(len(str(call.args)) for call in calls)
    return chars > _MOST_CHARS_PER_TOKEN * line.tokens.output
