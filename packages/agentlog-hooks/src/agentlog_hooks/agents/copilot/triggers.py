"""Copilot CLI's hook payloads. They do not name their event, so the command's argument does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.copilot import store

PHASES: dict[str, Phase] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "notification": "tool",
    "postToolUse": "tool",
    "agentStop": "stop",
    "sessionEnd": "end",
}
# A turn can reach the transcript a second after its hook, and a short run only once it exits.
_WRITE_DELAY_SECONDS = 1.5


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event, session = arguments[0] if arguments else "", payload.get("sessionId")
    if event not in PHASES or not session:
        return None
    if event == "notification" and payload.get("notification_type") != "permission_prompt":
        return None
    # A subagent's events come under its own id. Its prompt and stop are no turn of the session's.
    if payload.get("agentId"):
        session = payload.get("parentAgentId")
        if PHASES[event] != "tool" or not session:
            return None
    return Trigger(
        event=event,
        phase=PHASES[event],
        folder=payload["cwd"],
        locator=store.transcript_of(session),
        session=session,
        reason=payload.get("reason"),
        detach=True,
        asks_approval=event == "notification",
        write_delay=_WRITE_DELAY_SECONDS,
    )
