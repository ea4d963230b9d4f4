"""A plain count of Qwen Code's chats. Tokens come from its telemetry, and not from the messages."""

from collections import defaultdict

from benchmarks.recount import Counts, json_lines


def count(home):
    sessions = defaultdict(Counts)
    patterns = ("subagents/*/*.jsonl", "chats/**/*.jsonl", "chats/**/*.telemetry.json")
    for path in (path for each in patterns for path in home.glob(f".qwen/projects/*/{each}")):
        for line in json_lines(path):
            if "forkedFrom" not in line:
                _count_line(sessions, line)
    return dict(sessions)


def _count_line(sessions, line):
    session, parts = line["sessionId"], (line.get("message") or {}).get("parts", ())
    counts = sessions[f"{session}/{line['agentId']}" if "agentId" in line else session]
    event = (line.get("systemPayload") or {}).get("uiEvent", {})
    if line["type"] == "user":
        counts.prompts += 1
        if line.get("provenance", "real_user") != "real_user":
            counts.explain("The client wrote this message in the user's name.", prompts=-1)
    elif line["type"] == "assistant":
        counts.replies += sum(
            bool(p.get("text", "").strip() and not p.get("thought")) for p in parts
        )
        counts.calls += sum("functionCall" in part for part in parts)
    elif line["type"] == "tool_result":
        counts.failures += sum("error" in part["functionResponse"]["response"] for part in parts)
    elif event.get("event.name") == "qwen-code.api_response":
        subagent = "/".join(event["prompt_id"].split("#")[:2])
        counts = sessions.get(subagent, counts)
        cached, thoughts = event["cached_content_token_count"], event["thoughts_token_count"]
        counts.tokens_input += event["input_token_count"] - cached
        counts.tokens_output += event["total_token_count"] - event["input_token_count"] - thoughts
        counts.tokens_reasoning += thoughts
        counts.tokens_cache_read += cached
