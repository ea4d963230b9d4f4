"""Scripts for the real clients, and waiting for their hooks."""

from agentlog_format import SessionEnd
from agents.account import Account
from support.waiting import wait_until

USAGE = {"input": 100, "output": 20, "cache_read": 1000, "reasoning": 5}


def turn(when, *blocks):
    """One response for each block."""
    return {"when": when, "steps": [{"blocks": [block], "usage": USAGE} for block in blocks]}


def recorded(sandbox, *, ends):
    """Return the repository's logs once hooks have recorded that many exits."""

    def account():
        # A log exists a moment before its first line does.
        if not all(path.stat().st_size for path in sandbox.logs()):
            return None
        logged = Account(sandbox.repo / ".agentlog")
        return len(logged.of(SessionEnd)) == ends and logged

    return wait_until(account)
