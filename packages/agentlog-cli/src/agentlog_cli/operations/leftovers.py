"""What capture keeps of a session outside its logs."""

from __future__ import annotations

from agentlog_hooks.capture import discard_spool
from agentlog_hooks.worktree.snapshots import discard_snapshots


def discard_leftovers(session_id: str) -> None:
    discard_spool(session_id)
    discard_snapshots(session_id)
