"""A plain count of Cline's documents of messages."""

import json

from benchmarks.recount import Counts


def count(home):
    sessions, seen = {}, set()
    # A session's id opens with its time, so a fork comes after its origin.
    for path in sorted(home.glob(".cline/data/sessions/*/*.messages.json")):
        document = json.loads(path.read_bytes())
        counts = sessions[document["sessionId"]] = Counts()
        for message in document["messages"]:
            if message["id"] not in seen:
                seen.add(message["id"])
                _count_message(counts, message)
    return sessions


def _count_message(counts, message):
    is_from_client = "displayRole" in message.get("metadata", {})
    for block in message["content"]:
        if block["type"] == "text":
            measure = "prompts" if message["role"] == "user" else "replies"
            setattr(counts, measure, getattr(counts, measure) + 1)
            if is_from_client:
                counts.explain("The client wrote this message.", **{measure: -1})
        elif block["type"] == "tool_use":
            counts.calls += 1
        elif block["type"] == "tool_result":
            written = json.dumps(block["content"]).replace("\\", "").replace(" ", "")
            has_failed = bool(block.get("is_error")) or '"success":false' in written
            counts.failures += has_failed
            counts.prompts += block.get("name") == "ask_question" and not has_failed
    used = message.get("metrics", {})
    read, written = used.get("cacheReadTokens", 0), used.get("cacheWriteTokens", 0)
    counts.tokens_input += used.get("inputTokens", 0) - read - written
    counts.tokens_output += used.get("outputTokens", 0)
    counts.tokens_cache_read += read
    counts.tokens_cache_write += written
