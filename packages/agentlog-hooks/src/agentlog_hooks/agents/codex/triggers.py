"""Codex CLI's hook payloads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger

_PHASES: dict[str, Phase] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "Interrupt": "stop",
    "SessionEnd": "end",
}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    # SubagentStop alone has the parent's file as its `transcript_path`. `--ephemeral` has none.
    transcript = payload.get("agent_transcript_path") or payload.get("transcript_path")
    if not transcript:
        return None
    event = payload["hook_event_name"]
    return Trigger(
        event=event,
        # A subagent's work is part of its root's turn.
        phase="tool" if "agent_id" in payload else _PHASES.get(event, "tool"),
        folder=payload["cwd"],
        locator=transcript,
        session=payload["session_id"],
        reason=payload.get("reason"),
        asks_approval=event == "PermissionRequest",
        # The client waits for some hooks, and kills the others when it exits.
        detach=True,
    )
