"""A made-up session in the form of Cursor's transcripts, which have no results and no tokens."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth
from support.sandbox import FIXTURES

TRUTHS = {
    # Tools, a subagent, and one prompt twice in a minute.
    "cursor-basic": Truth(
        sessions=2,
        prompts=5,
        replies=4,
        requests=0,
        tokens=Tokens(),
        calls=11,
        changes=(
            ("hello.py", "created", 2, 0),
            ("existing.txt", "modified", 2, 1),
            ("hello.py", "modified", None, None),
            ("old.txt", "deleted", None, None),
            ("new.txt", "created", 1, 0),
        ),
    )
}
PLANTED = {
    "cursor-basic": Planted(
        "Add a greeting", "Writing the greeting", "made-by-shell", "quoted from the editor"
    )
}
MOVED = {"CURSOR_CONFIG_DIR": ".cursor"}
TURN_ENDED = b'{"type":"turn_ended","status":"success"}\n'


def write_until(fixture, home, share):
    """The file is written again whole. Only its last turn, if that is over, has a closing line."""
    recorded = FIXTURES / fixture / "home"
    own, subagent = sorted(recorded.rglob("*.jsonl"), key=lambda path: len(path.parts))
    lines = own.read_bytes().splitlines(keepends=True)
    count = max(round(share * len(lines)), 1)
    is_between_turns = b"<user_query>" in b"".join(lines[count : count + 1])
    contents = {own: b"".join(lines[:count]) + (TURN_ENDED if is_between_turns else b"")}
    if b'"Task"' in contents[own]:
        contents[subagent] = subagent.read_bytes()
    if share < 1:
        # The made-up folder is not on this disk, and the first lines do not name it yet.
        contents[own.parents[2] / ".workspace-trusted"] = b'{"workspacePath":"/home/dev/project"}'
    for path, content in contents.items():
        target = home / path.relative_to(recorded)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)


def add_unknown(home):
    with next(home.glob(".cursor/projects/*/agent-transcripts/*/*.jsonl")).open("a") as transcript:
        print(json.dumps({"type": "hologram", "note": UNKNOWN_TEXT}), file=transcript)
