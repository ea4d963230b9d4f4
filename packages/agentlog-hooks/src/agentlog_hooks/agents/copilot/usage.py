"""Copilot CLI's token counts. Its `cost` counts premium requests, not dollars, and is left out."""

from __future__ import annotations

from datetime import timedelta

from agentlog_format import Request
from agentlog_format.times import plausible
from agentlog_hooks.agents.copilot.wire import Data, Line, Usage


def request_of(line: Line, usage: Usage, message: str, purpose: str | None = None) -> Request:
    """Return the request whose response had ended when `line` was written."""
    request = Request(
        t=line.timestamp, id=f"{message}:usage", message=message, model=usage.model, purpose=purpose
    )
    if usage.duration is not None:
        request.ended = line.timestamp
        request.started = plausible(line.timestamp - timedelta(milliseconds=usage.duration))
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


def run_totals(line: Line, data: Data, before: dict[str, Usage], output: float) -> list[Request]:
    """Return the input of a run whose requests recorded only their `output`, as older clients' do.

    Some releases count from the session's start and some from the run's; the output tells which.
    """
    totals = totals_of(data)
    reported, earlier = (sum(u.output_tokens or 0 for u in t.values()) for t in (totals, before))
    is_cumulative = abs(reported - earlier - output) < abs(reported - output)
    requests = []
    for model, total in totals.items():
        old = before.get(model, Usage()) if is_cumulative else Usage()
        usage = Usage(
            model=model,
            input_tokens=_less(total.input_tokens, old.input_tokens),
            cache_read_tokens=_less(total.cache_read_tokens, old.cache_read_tokens),
            cache_write_tokens=_less(total.cache_write_tokens, old.cache_write_tokens),
        )
        if usage.input_tokens:
            requests.append(request_of(line, usage, f"{line.id}:{model}", "run totals"))
    return requests


def totals_of(shutdown: Data) -> dict[str, Usage]:
    return {model: metrics.usage for model, metrics in (shutdown.model_metrics or {}).items()}


def _less(total: float | None, *included: float | None) -> int | None:
    return None if total is None else max(int(total - sum(filter(None, included))), 0)
