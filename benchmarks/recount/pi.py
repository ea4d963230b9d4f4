"""A plain count of Pi's session files."""

from benchmarks.recount import Counts, json_lines


def count(home):
    sessions, seen = {}, set()
    # A file's name opens with its time, so a fork comes after its origin.
    for path in sorted(home.glob(".pi/agent/sessions/*/*.jsonl"), key=lambda path: path.name):
        header, *entries = list(json_lines(path)) or [{}]
        counts = sessions[path.stem.partition("_")[2]] = Counts()
        for entry in entries:
            if (entry.get("id"), entry.get("timestamp")) not in seen:
                _count_entry(counts, entry.get("message") or entry)
        seen.update((entry.get("id"), entry.get("timestamp")) for entry in (header, *entries))
    return sessions


def _count_entry(counts, message):
    if message.get("role") == "user":
        counts.prompts += 1
    elif message.get("role") == "toolResult":
        counts.failures += bool(message.get("isError"))
    elif message.get("role") == "assistant":
        blocks = message["content"]
        counts.replies += sum(bool(b["type"] == "text" and b["text"].strip()) for b in blocks)
        calls = sum(block["type"] == "toolCall" for block in blocks)
        counts.calls += calls
        if calls and message.get("stopReason") in ("aborted", "error"):
            counts.explain("The calls of a response that was cut short never ran.", failures=calls)
    usage = message.get("usage") or {}
    counts.tokens_input += usage.get("input", 0)
    counts.tokens_output += usage.get("output", 0) - usage.get("reasoning", 0)
    counts.tokens_reasoning += usage.get("reasoning", 0)
    counts.tokens_cache_read += usage.get("cacheRead", 0)
    counts.tokens_cache_write += usage.get("cacheWrite", 0)
