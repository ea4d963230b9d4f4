"""A recording of Pi on a scripted model."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

TRUTHS = {
    # Tools, an API error, a shell line, /compact, /name, and a fork.
    "pi-basic": Truth(
        sessions=2,
        prompts=4,
        replies=4,
        requests=8,
        tokens=Tokens(input=1000, output=147, reasoning=35, cache_read=7000),
        calls=5,
        failed_calls=2,
        changes=(("hello.py", "created", 2, 0), ("existing.txt", "modified", 2, 1)),
    )
}
PLANTED = {
    "pi-basic": Planted("first job", "Writing the greeting", ">&2; exit", "find the exact text")
}
MOVED = {"PI_CODING_AGENT_DIR": ".pi/agent", "PI_CODING_AGENT_SESSION_DIR": ".pi/agent/sessions"}


def add_unknown(home):
    line = {"type": "hologram", "timestamp": "2027-01-06T08:00:00Z", "note": UNKNOWN_TEXT}
    with min(home.glob(".pi/agent/sessions/*/*")).open("a") as transcript:
        print(json.dumps(line), file=transcript)
