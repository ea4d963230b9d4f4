"""Copilot CLI's hook payloads. They do not name their event, so the command's argument does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from agentlog_hooks.agents.copilot import store
from agentlog_hooks.contracts import Trigger

# The client waits for every hook, so none is tied to tool calls: the transcript has them all.
PHASES: dict[str, Literal["start", "prompt", "stop", "end"]] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "agentStop": "stop",
    "sessionEnd": "end",
}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event, session = arguments[0] if arguments else "", payload.get("sessionId")
    # A subagent's prompt and stop come under its own id, and are no turn of the session's.
    if event not in PHASES or not session or payload.get("agentId"):
        return None
    return Trigger(
        event=event,
        phase=PHASES[event],
        folder=payload["cwd"],
        locator=store.transcript_of(session),
        session=session,
        reason=payload.get("reason"),
        detach=True,
    )
