"""Recordings of the real Codex CLI: 0.177 unless a fixture's comment names another release."""

import json

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth

_BASIC = Truth(
    sessions=2,
    prompts=3,
    replies=8,
    requests=9,
    tokens=Tokens(input=9045, output=315, reasoning=40, cache_read=9000),
    calls=7,
    failed_calls=2,
    changes=(
        ("src/hello.py", "created", 3, 0),
        ("existing.txt", "modified", 2, 1),
        ("obsolete.txt", "deleted", 0, 2),
        ("src/greet.py", "modified", 1, 1),
    ),
)
_VIA_SHELL = ("via.txt", "created", 1, 0)
_PATCHES = (_VIA_SHELL, ("src/hello.py", "created", 2, 0), ("existing.txt", "modified", 2, 1))
_EARLY = Truth(
    sessions=1,
    prompts=1,
    replies=2,
    requests=7,
    tokens=Tokens(input=7028, output=238, reasoning=28, cache_read=5600),
    calls=7,
    failed_calls=2,
    # These clients do not record what a deleted file held.
    changes=(*_PATCHES, ("obsolete.txt", "deleted", None, None)),
)

TRUTHS = {
    "codex-basic": _BASIC,
    "codex-codemode": _BASIC,
    "codex-compressed": _BASIC,
    "codex-subagent": Truth(
        sessions=3,
        prompts=4,
        replies=7,
        requests=9,
        tokens=Tokens(input=9045, output=315, reasoning=17, cache_read=9000),
        calls=5,
        changes=(("child.txt", "created", 1, 0),),
    ),
    # Long commands, MCP, a skill, an interruption, refusals, an error, compaction and a revert.
    "codex-eventful": Truth(
        sessions=2,
        prompts=6,
        replies=5,
        requests=15,
        tokens=Tokens(input=15120, output=570, reasoning=120, cache_read=24000),
        calls=12,
        failed_calls=6,
        changes=(_VIA_SHELL,),
    ),
    # Much the same in code mode, with scripts of no call and of several.
    "codex-scripts": Truth(
        sessions=1,
        prompts=5,
        replies=4,
        requests=16,
        tokens=Tokens(input=16141, output=621, reasoning=141, cache_read=28200),
        calls=16,
        failed_calls=7,
        changes=(_VIA_SHELL,),
    ),
    # 0.144: a subagent, a fork and a fork of that, each opening with a copy of the history.
    "codex-legacy": Truth(
        sessions=4,
        prompts=6,
        replies=7,
        requests=14,
        tokens=Tokens(input=16081, output=538, reasoning=88, cache_read=15800),
        calls=9,
        failed_calls=2,
        changes=(*_PATCHES, ("obsolete.txt", "deleted", 0, 2)),
    ),
    # 0.46: tokens are counted before the response is written.
    "codex-early": _EARLY,
    # 0.29: no times and no usage.
    "codex-bare": _EARLY._replace(requests=0, tokens=Tokens()),
}
_TEXTS = Planted(
    prompt="Create hello.py, edit existing.txt",
    reply="Now the edit and the deletion",
    tool_input="echo made-by-shell",
    tool_output="Success. Updated the following",
)
PLANTED = {
    "codex-basic": _TEXTS,
    "codex-codemode": _TEXTS,
    "codex-eventful": Planted("Interrupt me", "Sleeping.", "touch began", "mcp answer"),
}
MOVED = {"CODEX_HOME": ".codex"}


def add_unknown(home):
    line = {"timestamp": "2027-01-02T07:06:00Z", "type": "dream", "payload": {"of": UNKNOWN_TEXT}}
    with min(home.rglob("rollout-*.jsonl")).open("a") as rollout:
        rollout.write(json.dumps(line) + "\n")
