"""One request's usage. Copilot CLI's `cost` counts premium requests, and is left out."""

from __future__ import annotations

from datetime import timedelta

from agentlog_format import Request
from agentlog_format.times import plausible
from agentlog_hooks.adapting.wire import count_without
from agentlog_hooks.agents.copilot.wire import Line, ServerTools, Usage

# The client's schema gives 10**9 of these to an AI credit, and GitHub charges $0.01 for a credit.
_NANO_UNITS_PER_DOLLAR = 10**11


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
    request.tokens_input = count_without(
        usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )
    request.tokens_output = count_without(usage.output_tokens, usage.reasoning_tokens)
    request.tokens_reasoning = count_without(usage.reasoning_tokens)
    request.tokens_cache_read = count_without(usage.cache_read_tokens)
    request.tokens_cache_write = count_without(usage.cache_write_tokens)
    # "partial" marks a sum over several requests, some of which reported no charge.
    if usage.copilot_usage and usage.ai_credits_status in (None, "complete"):
        request.cost = (usage.copilot_usage.total_nano_aiu or 0) / _NANO_UNITS_PER_DOLLAR or None
    return request


def web_searches(tools: ServerTools) -> list[str]:
    """Return the ids of the searches that ran. OpenAI uses the same type for opening a page."""
    found = []
    for place, item in enumerate((*(tools.items or ()), *(tools.raw_content_blocks or ()))):
        if not isinstance(item, dict) or item.get("status") in ("failed", "incomplete"):
            continue
        action = item["action"].get("type") if isinstance(item.get("action"), dict) else "search"
        if item.get("type") == "web_search_call":
            is_search = action == "search"
        else:
            is_search = (item.get("type"), item.get("name")) == ("server_tool_use", "web_search")
        if is_search:
            found.append(str(item.get("id") or place))
    return found
