"""What Claude Code's requests used: tokens, web searches and the tier that they are billed at."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import msgspec

from agentlog_format import Count, Request, ToolCall
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.wire import count_without
from agentlog_hooks.agents.claude import wire

# The API leaves these runs out of a response's own counts, and bills them at their model's rates.
_SEPARATE_RUNS = {"advisor_message": "advisor", "compaction": "compaction"}
# Prose has about four characters a token and code fewer, so twice that is a safe upper limit.
_MOST_CHARS_PER_TOKEN = 8
# What the markup around a block takes, at the least.
_LEAST_TOKENS = {"tool_use": 30, "thinking": 10}


def set_usage(request: Request, usage: wire.Usage) -> None:
    """Give a request its counts, and an id that tells an early count from the final one."""
    output, details = usage.output_tokens, usage.output_tokens_details
    thinking = details.thinking_tokens if details else None
    request.id = f"{request.message}:usage:{output or 0}"
    request.tokens_input = usage.input_tokens
    request.tokens_output = count_without(output, thinking)
    request.tokens_reasoning = thinking
    request.tokens_cache_read = usage.cache_read_input_tokens
    request.tokens_cache_write = usage.cache_creation_input_tokens
    if usage.cache_creation:
        request.tokens_cache_write_1h = usage.cache_creation.ephemeral_1h_input_tokens or None
    if usage.server_tool_use:
        request.web_searches = usage.server_tool_use.web_search_requests or None
    billed_tier = usage.service_tier if usage.service_tier != "standard" else None
    request.service_tier = "fast" if usage.speed == "fast" else billed_tier


def has_early_count(message: wire.Message) -> bool:
    """Tell whether a line's output count is the one that the API sent as the response began.

    A stop reason comes with the final count. Its absence proves nothing, because many releases
    recorded the final count without it. So the count must also be too low for the content.
    """
    if message.stop_reason or not message.usage:
        return False
    return (message.usage.output_tokens or 0) < sum(map(_least_tokens, message.blocks))


def _least_tokens(block: wire.Block) -> int:
    written = block.text or block.thinking or msgspec.json.encode(block.input)
    return _LEAST_TOKENS.get(block.type, 0) + len(written) // _MOST_CHARS_PER_TOKEN


def separate_requests(line: wire.AssistantLine, key: str) -> Iterator[Request]:
    """Yield a request for each time that the API asked the advisor, or compacted the context."""
    usage = line.message.usage
    for number, run in enumerate((usage and usage.iterations) or ()):
        if purpose := _SEPARATE_RUNS.get(run.type):
            model = line.advisor_model if purpose == "advisor" else line.message.model
            request = Request(
                t=line.timestamp,
                message=f"{key}:{purpose}:{number}",
                model=run.model or model,
                branch=line.git_branch or None,
                purpose=purpose,
            )
            set_usage(request, run)
            yield request


def side_requests(tail: Tail[object]) -> Iterator[Request]:
    """Yield the requests that the client made for itself, such as a compaction, from their file.

    One line has a request's model, and a later one its usage.
    """
    started = model = unanswered_at = None
    for line in chain.from_iterable(tail):
        if not isinstance(line, wire.AttachmentLine):
            continue
        if sent := line.attachment.sent:
            started, model, unanswered_at = line.timestamp, sent.model, tail.offset
        elif line.attachment.came and (usage := line.attachment.came.usage):
            source, unanswered_at = str(line.attachment.source), None
            request = Request(t=line.timestamp, message=line.uuid, model=model, started=started)
            request.branch = line.git_branch or None
            request.purpose = "compaction" if source == "compact" else source
            set_usage(request, usage)
            yield request
    if unanswered_at is not None:
        tail.rewind(unanswered_at)


def count_searches(call: ToolCall, detail: wire.ResultDetail | None) -> int:
    """Return how many searches a `WebSearch` call made."""
    if detail and detail.search_count is not None:
        return int(msgspec.convert(detail.search_count, Count))
    if detail and isinstance(detail.results, list):
        # Each search has an object. The strings between them are the model's comments.
        return sum(isinstance(result, dict) for result in detail.results)
    return (call.result or "").count("Links: [")
