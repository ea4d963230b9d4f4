"""Recordings of Qwen Code on a scripted model."""

import json

from agents import conformance
from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

TRUTHS = {
    # Tools, a subagent, and a fork.
    "qwen-subagent": Truth(
        sessions=3,
        prompts=3,
        replies=4,
        requests=9,
        tokens=Tokens(input=900, output=180, reasoning=45, cache_read=9000),
        calls=7,
        failed_calls=1,
        changes=(("hello.py", "created", 2, 0), ("existing.txt", "modified", 2, 1)),
    ),
    # A refusal, a file named with @, an API error, /compress and /rename.
    "qwen-terminal": Truth(
        sessions=1,
        prompts=4,
        replies=2,
        requests=5,
        tokens=Tokens(input=700, output=87, reasoning=20, cache_read=4000),
        calls=2,
        failed_calls=2,
    ),
}
PLANTED = {"qwen-subagent": Planted("first job", "Writing.", "echo boom", "has been updated")}
MOVED = {"QWEN_RUNTIME_DIR": ".qwen", "QWEN_HOME": ".qwen"}


def write_until(fixture, home, share):
    """A fork's file is there only from its first line of its own."""

    def born(path):
        lines = map(json.loads, path.read_bytes().splitlines())
        return next(line["timestamp"] for line in lines if "forkedFrom" not in line).encode()

    conformance.write_until(fixture, home, share, born)


def add_unknown(home):
    line = {"type": "hologram", "uuid": "z", "timestamp": "2027-01-06T08:00:00Z"}
    with min(home.glob(".qwen/projects/*/chats/*.jsonl")).open("a") as transcript:
        print(json.dumps({**line, "note": UNKNOWN_TEXT}), file=transcript)
