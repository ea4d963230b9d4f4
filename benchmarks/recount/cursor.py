"""A plain count of Cursor's transcripts. They have neither results nor tokens."""

from benchmarks.recount import Counts, json_lines


def count(home):
    sessions = {}
    for path in home.glob(".cursor/projects/*/agent-transcripts/**/*.jsonl"):
        parent = f"{path.parent.parent.name}/" if path.parent.name == "subagents" else ""
        counts = sessions[parent + path.stem] = Counts()
        for line in json_lines(path):
            counts.prompts += line.get("role") == "user"
            for block in line["message"]["content"] if line.get("role") == "assistant" else ():
                counts.calls += block["type"] == "tool_use"
                counts.replies += block["type"] == "text"
                if block.get("text", "").strip() == "[REDACTED]":
                    counts.explain("That text stands for reasoning that is not kept.", replies=-1)
    return sessions
