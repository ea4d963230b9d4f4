"""The Anthropic Messages API, as Claude Code and OpenCode use it."""

import json

from support.models.script import Request, in_halves, text_of

SIGNATURE = "c2NyaXB0ZWQ="


def parse(path, body):
    if path.endswith("/messages/count_tokens"):
        return {"input_tokens": 100}
    if not path.endswith("/messages"):
        return None
    messages = body["messages"]
    # Claude Code delivers a prompt queued mid-turn as a message with the system role.
    texts = [text_of(message["content"]) for message in messages if message["role"] != "assistant"]
    typed = [text_of(message["content"]) for message in messages if message["role"] == "user"]
    return Request(
        body=body,
        model=body["model"],
        system=text_of(body.get("system")),
        conversation="\n".join(texts),
        newest="".join(typed[-1:]),
        offers_tools=bool(body.get("tools")),
    )


def streams(path, body):
    return body.get("stream", False)


def whole(reply):
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": reply.request.model,
        "content": [_content(block) for block in reply.blocks],
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": _usage(reply.usage),
    }


def events(reply):
    message = whole(reply)
    # The real API gives the true output count only at the end.
    early_usage = {**message["usage"], "output_tokens": 1}
    opening = {**message, "content": [], "stop_reason": None, "usage": early_usage}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(reply.blocks):
        yield {"type": "content_block_start", "index": index, "content_block": _empty(block)}
        for delta in _deltas(block):
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _usage(usage):
    counts = {
        "input_tokens": usage.input,
        "output_tokens": usage.output + usage.reasoning,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
    }
    if usage.reasoning:
        counts["output_tokens_details"] = {"thinking_tokens": usage.reasoning}
    return counts


def _content(block):
    if "tool" in block:
        call = {"id": block["id"], "name": block["tool"], "input": block["input"]}
        return {"type": "tool_use", **call}
    if "thinking" in block:
        return {"type": "thinking", "thinking": block["thinking"], "signature": SIGNATURE}
    return {"type": "text", "text": block["text"]}


def _empty(block):
    if "tool" in block:
        return _content({**block, "input": {}})
    kind = "thinking" if "thinking" in block else "text"
    return {"type": kind, kind: ""}


def _deltas(block):
    if "tool" in block:
        for half in in_halves(json.dumps(block["input"]), block):
            yield {"type": "input_json_delta", "partial_json": half}
    elif "thinking" in block:
        for half in in_halves(block["thinking"], block):
            yield {"type": "thinking_delta", "thinking": half}
        yield {"type": "signature_delta", "signature": SIGNATURE}
    else:
        for half in in_halves(block["text"], block):
            yield {"type": "text_delta", "text": half}
