"""Gemini CLI's hook payloads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger

PHASES: dict[str, Phase] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    # Its only kind is the request to approve a call.
    "Notification": "tool",
    "AfterTool": "tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event, transcript = payload["hook_event_name"], payload.get("transcript_path")
    if event not in PHASES or not transcript:
        return None
    return Trigger(
        event=event,
        phase=PHASES[event],
        folder=payload["cwd"],
        # Only the path's folder can be relied on: on resume it names a file that is then deleted.
        locator=os.path.join(os.path.dirname(transcript), payload["session_id"]),
        session=payload["session_id"],
        reason=payload.get("reason"),
        asks_approval=event == "Notification",
        # The end is awaited: a container that ran the client may not outlive it.
        detach=event != "SessionEnd",
    )
