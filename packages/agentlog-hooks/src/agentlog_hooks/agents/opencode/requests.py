"""The model request behind a message, with its usage."""

from __future__ import annotations

from typing import Any

from agentlog_format import Request
from agentlog_format.times import from_ms
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.conversation import Entry

_LARGEST = 2**53


def model_name(model: Any) -> str | None:
    """Return `provider/id`."""
    if not (isinstance(model, dict) and model.get("id")):
        return None
    return "/".join(str(model[name]) for name in ("providerID", "id") if model.get(name))


def request_of(entry: Entry, purpose: str | None) -> Request | None:
    """Return None if no model answered: the request failed, or the client made up the message."""
    message, parts = entry.message, entry.message.content
    # The oldest releases put several steps in a message, which keeps only the last one's usage.
    steps = [part.tokens for part in parts if part.tokens]
    usages = steps if steps[1:] else [message.tokens or wire.Tokens()]
    counts = [min(sum(column), _LARGEST) for column in zip(*map(_buckets, usages))]
    is_made_up = message.model_id and not any(part.type == "step-start" for part in parts)
    has_answer = not is_made_up and any(part.text or part.state for part in parts)
    if not (any(counts) or has_answer):
        return None
    began = next((at for part in parts if (at := _began(part))), None) if message.model_id else None
    ended = message.time.streamed or _last_output(parts) or message.time.completed
    request = Request(
        t=from_ms(began or entry.created),
        id=f"{entry.key}:request",
        message=entry.key,
        model=model_name(
            message.model or {"providerID": message.provider_id, "id": message.model_id}
        ),
        started=from_ms(entry.created),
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
    others = tokens.reasoning, tokens.cache.read, tokens.cache.write
    output = tokens.output
    # Before 1.2, output includes reasoning.
    if tokens.total and tokens.input + output + sum(others) > tokens.total:
        output -= tokens.reasoning
    return max(tokens.input, 0), max(output, 0), *others


def _began(part: wire.Part) -> float | None:
    return part.state.time.start if part.state else part.time.start


def _last_output(parts: list[wire.Part]) -> float:
    """In 1.x a message completes only when its calls have."""
    return max(((_began(p) if p.state else p.time.end) or 0 for p in parts), default=0)
