"""The Gemini API, as Gemini CLI uses it."""

from support.models.script import Request, in_halves, pause, text_of


def parse(path, body):
    model, _, method = path.rpartition("/")[2].partition(":")
    if method == "countTokens":
        return {"totalTokens": 100}
    if method not in ("generateContent", "streamGenerateContent"):
        return None
    texts = [text_of(entry["parts"]) for entry in body["contents"] if entry.get("role") == "user"]
    return Request(
        body=body,
        model=model,
        system=text_of(body.get("systemInstruction", {}).get("parts")),
        conversation="\n".join(texts),
        newest="".join(texts[-1:]),
        offers_tools=any(tool.get("functionDeclarations") for tool in body.get("tools", [])),
    )


def streams(path, body):
    return path.endswith(":streamGenerateContent")


def whole(reply):
    return _last_chunk(reply, list(_parts(reply)))


def events(reply):
    for part in _parts(reply):
        yield _chunk(reply, [part])
    yield _last_chunk(reply, [{"text": ""}])


def _parts(reply):
    for block in reply.blocks:
        if "text" in block:
            yield from ({"text": half} for half in in_halves(block["text"], block))
            continue
        pause(block)
        if "thinking" in block:
            yield {"text": block["thinking"], "thought": True}
        else:
            call = {"id": block["id"], "name": block["tool"], "args": block["input"]}
            yield {"functionCall": call, "thoughtSignature": "c2NyaXB0ZWQ="}


def _chunk(reply, parts, **ending):
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **ending}
    return {"responseId": reply.id, "candidates": [candidate]}


def _last_chunk(reply, parts):
    usage = reply.usage
    counts = {
        "promptTokenCount": usage.input + usage.cache_read,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.total,
    }
    return {**_chunk(reply, parts, finishReason="STOP"), "usageMetadata": counts}
