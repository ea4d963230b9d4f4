"""The OpenAI Responses API, as Codex and Copilot CLI use it."""

import json

from support.models.script import Request, in_halves, pause, text_of


def parse(path, body):
    if not path.endswith("/responses"):
        return None
    items = body["input"]
    texts = [_said(item) for item in items if _is_said_to_model(item)]
    # In code mode Codex sends its tools as an input item.
    has_tool_item = any(item.get("type") == "additional_tools" for item in items)
    # Its request for a title has them too, and races the turn's; only it asks for a JSON answer.
    is_for_itself = "format" in (body.get("text") or {})
    return Request(
        body=body,
        model=body["model"],
        system=body.get("instructions") or "",
        conversation="\n".join(texts),
        newest="".join(texts[-1:]),
        offers_tools=(bool(body.get("tools")) or has_tool_item) and not is_for_itself,
    )


def streams(path, body):
    return body.get("stream", False)


def whole(reply):
    usage = reply.usage
    return {
        "id": f"resp_{reply.id}",
        "status": "completed",
        "output": [_item(reply, index) for index in range(len(reply.blocks))],
        "usage": {
            "input_tokens": usage.input + usage.cache_read,
            "input_tokens_details": {"cached_tokens": usage.cache_read},
            "output_tokens": usage.output + usage.reasoning,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.total,
        },
    }


def events(reply):
    response = whole(reply)
    yield {"type": "response.created", "response": {"id": response["id"]}}
    for index, (block, item) in enumerate(zip(reply.blocks, response["output"])):
        place = {"output_index": index}
        opened = {**item, "content": []} if "text" in block else item
        yield {"type": "response.output_item.added", **place, "item": opened}
        if "text" in block:
            place_in_item = {**place, "item_id": item["id"]}
            for half in in_halves(block["text"], block):
                yield {"type": "response.output_text.delta", **place_in_item, "delta": half}
        else:
            pause(block)
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response.completed", "response": response}


def _is_said_to_model(item):
    return item.get("role") == "user" or item.get("type") == "agent_message"


def _said(item):
    """A subagent's task is in a field meant for ciphertext, which the mock leaves plain."""
    content = item["content"]
    parts = [] if isinstance(content, str) else content
    return text_of(content) + "".join(part.get("encrypted_content", "") for part in parts)


def _item(reply, index):
    block, serial = reply.blocks[index], f"{reply.id}_{index}"
    if "thinking" in block:
        return {
            "type": "reasoning",
            "id": f"rs_{serial}",
            "summary": [{"type": "summary_text", "text": block["thinking"]}],
            "encrypted_content": "c2NyaXB0ZWQ=",
        }
    if "text" in block:
        return {
            "type": "message",
            "id": f"msg_{serial}",
            "role": "assistant",
            "phase": "commentary" if reply.calls else "final_answer",
            "content": [{"type": "output_text", "text": block["text"], "annotations": []}],
        }
    call = {"call_id": block["id"], "name": block["tool"], "status": "completed"}
    if "namespace" in block:
        call["namespace"] = block["namespace"]
    if isinstance(block["input"], str):
        return {"type": "custom_tool_call", "id": f"ctc_{serial}", "input": block["input"], **call}
    arguments = json.dumps(block["input"])
    return {"type": "function_call", "id": f"fc_{serial}", "arguments": arguments, **call}
