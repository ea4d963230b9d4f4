"""Made-up chats in the forms that VS Code stores."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

TRUTHS = {
    # Tools, a refusal, a subagent, an undone turn, a compaction, and a fork whose request fails.
    "vscode-basic": Truth(
        sessions=3,
        prompts=5,
        replies=4,
        requests=7,
        tokens=Tokens(input=2400, output=136, cache_read=100),
        calls=7,
        failed_calls=4,
        changes=(("hello.py", "created", 2, 0), ("existing.txt", "modified", 2, 1)),
    ),
    # An earlier release's edit mode, on a remote machine: one document, no calls and no tokens.
    "vscode-document": Truth(
        sessions=1,
        prompts=1,
        replies=1,
        requests=1,
        tokens=Tokens(),
        changes=(("hello.py", "modified", None, None),),
    ),
}
PLANTED = {
    "vscode-basic": Planted(
        "Add a greeting", "Writing the greeting", "made-by-shell", "printed by the command"
    )
}
MOVED = {"XDG_CONFIG_HOME": ".config", "APPDATA": ".config"}


def add_unknown(home):
    part = {"kind": "hologram", "value": UNKNOWN_TEXT}
    with min(home.glob(".config/Code/User/workspaceStorage/*/chatSessions/*")).open("a") as chat:
        print(json.dumps({"kind": 2, "k": ["requests", 0, "response"], "v": [part]}), file=chat)
