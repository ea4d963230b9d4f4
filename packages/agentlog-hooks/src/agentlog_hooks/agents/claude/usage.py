"""Claude Code's token counts."""

from __future__ import annotations

from agentlog_format import Request
from agentlog_hooks.agents.claude.wire import Usage


def set_usage(request: Request, usage: Usage) -> None:
    """Give a request its counts, and an id that tells a partial count from the final one."""
    output, details = usage.output_tokens, usage.output_tokens_details
    thinking = details.thinking_tokens if details else None
    request.id = f"{request.message}:usage:{output or 0}"
    request.tokens_input = usage.input_tokens
    request.tokens_output = max(output - thinking, 0) if output and thinking else output
    request.tokens_reasoning = thinking
    request.tokens_cache_read = usage.cache_read_input_tokens
    request.tokens_cache_write = usage.cache_creation_input_tokens
    if usage.cache_creation:
        request.tokens_cache_write_1h = usage.cache_creation.ephemeral_1h_input_tokens or None


def all_output(request: Request) -> int:
    return (request.tokens_output or 0) + (request.tokens_reasoning or 0)
