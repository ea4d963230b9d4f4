"""Gemini CLI's hook payloads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger, common_trigger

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
    event = payload["hook_event_name"]
    if event not in PHASES or not (trigger := common_trigger(payload, PHASES)):
        return None
    return trigger._replace(
        # Only the path's folder can be relied on: on resume it names a file that is then deleted.
        locator=os.path.join(os.path.dirname(trigger.locator), payload["session_id"]),
        asks_approval=event == "Notification",
        # The end is awaited: a container that ran the client may not outlive it.
        detach=event != "SessionEnd",
    )
