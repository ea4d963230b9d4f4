"""Copilot CLI's token counts. Its `cost` counts premium requests, not dollars, and is left out."""

from __future__ import annotations

from datetime import timedelta

from agentlog_format import Request
from agentlog_hooks.agents.copilot.wire import Line, Usage


def request_of(line: Line, usage: Usage, message: str, purpose: str | None = None) -> Request:
    """Return the request whose response had ended when `line` was written."""
    request = Request(
        t=line.timestamp, id=f"{line.id}:usage", message=message, model=usage.model, purpose=purpose
    )
    if usage.duration is not None:
        request.ended = line.timestamp
        request.started = line.timestamp - timedelta(milliseconds=usage.duration)
        waited = min(usage.time_to_first_token_ms or usage.duration, usage.duration)
        request.t = request.started + timedelta(milliseconds=round(waited))
    request.tokens_input = _less(
        usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )
    request.tokens_output = _less(usage.output_tokens, usage.reasoning_tokens)
    request.tokens_reasoning = _less(usage.reasoning_tokens)
    request.tokens_cache_read = _less(usage.cache_read_tokens)
    request.tokens_cache_write = _less(usage.cache_write_tokens)
    return request


def _less(total: float | None, *included: float | None) -> int | None:
    return None if total is None else max(int(total - sum(filter(None, included))), 0)
