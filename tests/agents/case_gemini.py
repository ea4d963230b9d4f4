"""Recordings of Gemini CLI on a scripted model. `gemini-document` began in release 0.26."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

TRUTHS = {
    "gemini-basic": Truth(
        sessions=1,
        prompts=2,
        replies=7,
        requests=8,
        tokens=Tokens(input=8036, output=276, reasoning=40, cache_read=7200),
        calls=8,
        failed_calls=3,
        changes=(
            ("src/hello.py", "created", 3, 0),
            ("existing.txt", "modified", 2, 1),
            ("src/hello.py", "modified", 1, 3),
        ),
    ),
    "gemini-subagent": Truth(
        sessions=2,
        prompts=2,
        replies=3,
        requests=4,
        tokens=Tokens(input=4010, output=130, reasoning=13, cache_read=2000),
        calls=3,
        changes=(("child.txt", "created", 1, 0),),
    ),
    # In the terminal: /compress, a refusal, Escape, an API error, a restored checkpoint and a
    # shell line; then an import of all that. The client records no usage for its summary.
    "gemini-compaction": Truth(
        sessions=2,
        prompts=8,
        replies=5,
        requests=7,
        tokens=Tokens(input=3000, output=30, reasoning=7, cache_read=300),
        calls=2,
        failed_calls=1,
    ),
    # That release kept no usage for the two responses that held only a call.
    "gemini-document": Truth(
        sessions=1,
        prompts=2,
        replies=3,
        requests=3,
        tokens=Tokens(input=1000, output=10, reasoning=3, cache_read=100),
        calls=3,
        failed_calls=1,
        changes=(("new.txt", "created", 2, 0), ("a.txt", "modified", 1, 1)),
    ),
    # Release 0.59, which writes all history out again at each resume and compaction.
    "gemini-rewrites": Truth(
        sessions=1,
        prompts=3,
        replies=3,
        requests=4,
        tokens=Tokens(input=1000, output=10, reasoning=4, cache_read=100),
        calls=1,
        failed_calls=1,
    ),
    # A session, an import of it, and an import of the import.
    "gemini-import": Truth(
        sessions=3,
        prompts=3,
        replies=3,
        requests=4,
        tokens=Tokens(input=1000, output=10, reasoning=4, cache_read=100),
        calls=1,
        changes=(("new.txt", "created", 2, 0),),
    ),
}
PLANTED = {
    "gemini-basic": Planted(
        prompt="Second turn: overwrite",
        reply="Now the edit and the deletion",
        tool_input="echo made-by-shell",
        tool_output="Here is the updated code",
    )
}
MOVED = {"GEMINI_CLI_HOME": "."}


def add_unknown(home):
    with next(home.glob(".gemini/tmp/*/chats/*.jsonl")).open("a") as chat:
        chat.write(json.dumps({"$annotate": {"text": UNKNOWN_TEXT}}) + "\n")
