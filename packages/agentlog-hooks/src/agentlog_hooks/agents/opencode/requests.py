"""The model request behind a message, with its usage."""

from __future__ import annotations

import re
from typing import Any

from agentlog_format import Request
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.conversation import StoredMessage

_NO_TOKENS = wire.TokenCounts()
# From this release on, the client takes reasoning out of the output count.
_SEPARATES_REASONING = (1, 3, 16)
_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
# Google and xAI report the two apart themselves. OpenRouter adds them up for every model.
_REPORTS_REASONING_APART = re.compile(r"(?!openrouter/).*(?:gemini|grok)", re.IGNORECASE)
_SERVICE_TIERS = ("fast", "priority", "flex", "batch")


def model_name(model: Any) -> str | None:
    """Return `provider/id`."""
    if not field_of(model, "id"):
        return None
    return f"{model.get('providerID')}/{model['id']}"


def request_of(stored: StoredMessage, purpose: str | None, version: str | None) -> Request | None:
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
    model = f"{message.provider_id}/{message.model_id}" if is_1x else model_name(message.model)
    # The oldest releases put several steps in a message, which keeps only the last one's usage.
    steps = steps if len(steps) > 1 else [message.tokens or _NO_TOKENS]
    is_old = is_1x and _predates_separate_reasoning(version)
    overlaps = [_reasoning_within_output(step, model, is_old=is_old) for step in steps]
    counts = tuple(map(sum, zip(*map(_counts, steps, overlaps))))
    if not (any(counts) or (has_step and has_answer)):
        return None
    ended, started = ended or message.time.completed, from_ms(stored.created)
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
        service_tier=_service_tier(message.native),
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


def _service_tier(native: Any) -> str | None:
    tier = field_of(native, "serviceTier")
    return str(tier) if tier in _SERVICE_TIERS else None
