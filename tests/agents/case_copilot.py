"""Recordings of Copilot CLI on a scripted model. `copilot-older` is release 1.0.40."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

TRUTHS = {
    "copilot-basic": Truth(
        sessions=1,
        prompts=2,
        replies=7,
        requests=8,
        tokens=Tokens(input=8036, output=276, reasoning=40, cache_read=7200),
        calls=7,
        failed_calls=2,
        changes=(
            ("src/hello.py", "created", 3, 0),
            ("existing.txt", "modified", 2, 1),
            ("obsolete.txt", "deleted", 0, 2),
            ("src/greet.py", "modified", 1, 1),
        ),
    ),
    # A skill and a subagent; another model's editing tools; /compact; an API error.
    # The edit only drops the file's last newline, which the client's diff shows as no line.
    "copilot-subagent": Truth(
        sessions=2,
        prompts=4,
        replies=3,
        requests=11,
        tokens=Tokens(input=4900, output=49, reasoning=10, cache_read=490),
        calls=7,
        changes=(
            ("child.txt", "created", 1, 0),
            ("n.txt", "created", 2, 0),
            ("m.txt", "created", 2, 0),
            ("a.txt", "modified", 0, 0),
        ),
    ),
    # In the terminal: a refusal, a shell line, a queued prompt, /fork, and /compact in the fork.
    "copilot-fork": Truth(
        sessions=2,
        prompts=5,
        replies=4,
        requests=7,
        tokens=Tokens(input=2400, output=25, reasoning=5, cache_read=240),
        calls=2,
        failed_calls=1,
    ),
    # Six requests with their output, reasoning included, and two runs' totals of input.
    # That release did not record a subagent's task as a message.
    "copilot-older": Truth(
        sessions=2,
        prompts=2,
        replies=3,
        requests=8,
        tokens=Tokens(input=2100, output=27, cache_read=210),
        calls=3,
        failed_calls=1,
        changes=(("sp ace é.txt", "created", 1, 0), ("a.txt", "deleted", 0, 2)),
    ),
}
PLANTED = {
    "copilot-basic": Planted(
        prompt="Second turn: rename",
        reply="Now the edit and the deletion",
        tool_input="echo made-by-shell",
        tool_output="Failed to find expected lines",
    )
}
MOVED = {"COPILOT_HOME": ".copilot"}


def add_unknown(home):
    line = {
        "type": "later.kind",
        "data": {"text": UNKNOWN_TEXT},
        "timestamp": "2027-01-02T08:00:00Z",
    }
    with next(home.glob(".copilot/session-state/*/events.jsonl")).open("a") as transcript:
        transcript.write(json.dumps(line) + "\n")
