"""The model request behind a message, with its usage."""

from __future__ import annotations

from typing import Any

from agentlog_format import Request
from agentlog_format.times import from_ms
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.conversation import Entry

_NO_TOKENS = wire.Tokens()


def model_name(model: Any) -> str | None:
    """Return `provider/id`."""
    if not (isinstance(model, dict) and model.get("id")):
        return None
    return f"{model.get('providerID')}/{model['id']}"


def request_of(entry: Entry, purpose: str | None) -> Request | None:
    """Return None if no model answered: the request failed, or the client made up the message."""
    message = entry.message
    is_1x = message.model_id is not None
    steps: list[wire.Tokens] = []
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
    counts = _buckets(message.tokens or _NO_TOKENS)
    if len(steps) > 1:
        # The oldest releases put several steps in a message, which keeps only the last one's usage.
        counts = tuple(map(sum, zip(*map(_buckets, steps))))
    if not (any(counts) or (has_step and has_answer)):
        return None
    ended, started = ended or message.time.completed, from_ms(entry.created)
    request = Request(
        t=from_ms(began) if began else started,
        id=f"{entry.key}:request",
        message=entry.key,
        model=f"{message.provider_id}/{message.model_id}" if is_1x else model_name(message.model),
        started=started,
        ended=from_ms(ended) if ended else None,
        agent_name=None if purpose else message.agent or message.mode,
        purpose=purpose,
        # The client writes 0 for a model whose price it does not know.
        cost=message.cost or None,
    )
    # It also writes zeros for a request that was cut short.
    if any(counts):
        request.tokens_input, request.tokens_output, request.tokens_reasoning = counts[:3]
        request.tokens_cache_read, request.tokens_cache_write = counts[3:]
    return request


def _buckets(tokens: wire.Tokens) -> tuple[int, ...]:
    given, output, reasoning = tokens.input or 0, tokens.output or 0, tokens.reasoning or 0
    read, written = tokens.cache.read or 0, tokens.cache.write or 0
    # Before 1.2, output includes reasoning.
    if tokens.total and given + output + reasoning + read + written > tokens.total:
        output -= reasoning
    counts = given, output, reasoning, read, written
    return counts if min(counts) >= 0 else tuple(max(count, 0) for count in counts)
