"""OpenAI's chat completions API, which Pi, Cline, Qwen Code and Kilo can all use."""

import json

from support.models.script import Request, in_halves, pause, text_of


def parse(path, body):
    if not path.endswith("/chat/completions"):
        return None

    def said_by(*roles):
        return [text_of(each.get("content")) for each in body["messages"] if each["role"] in roles]

    texts = said_by("user")
    return Request(
        body=body,
        model=body["model"],
        system="\n".join(said_by("system", "developer")),
        conversation="\n".join(texts),
        newest="".join(texts[-1:]),
        offers_tools=bool(body.get("tools")),
    )


def streams(path, body):
    return body.get("stream", False)


def whole(reply):
    def joined(kind):
        return "".join(block.get(kind, "") for block in reply.blocks)

    message = {"role": "assistant", "content": joined("text")}
    message["reasoning_content"] = joined("thinking") or None
    message["tool_calls"] = [_call(index, block) for index, block in enumerate(reply.calls)] or None
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return {**_head(reply, "chat.completion"), "choices": [choice], "usage": _usage(reply)}


def events(reply):
    head = _head(reply, "chat.completion.chunk")

    def chunk(finish_reason=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant")
    for block in reply.blocks:
        if "thinking" in block:
            yield chunk(reasoning_content=block["thinking"])
        elif "text" in block:
            yield from (chunk(content=half) for half in in_halves(block["text"], block))
        else:
            pause(block)
            yield chunk(tool_calls=[_call(reply.calls.index(block), block)])
    yield chunk(_finish_reason(reply))
    yield {**head, "choices": [], "usage": _usage(reply)}


def _head(reply, kind):
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": kind,
        "created": 0,
        "model": reply.request.model,
    }


def _call(index, block):
    function = {"name": block["tool"], "arguments": json.dumps(block["input"])}
    return {"index": index, "id": block["id"], "type": "function", "function": function}


def _finish_reason(reply):
    return "tool_calls" if reply.calls else "stop"


def _usage(reply):
    usage = reply.usage
    return {
        "prompt_tokens": usage.input + usage.cache_read,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
        "completion_tokens": usage.output + usage.reasoning,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.total,
    }
