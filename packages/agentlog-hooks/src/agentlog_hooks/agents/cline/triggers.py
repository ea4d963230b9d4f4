"""Cline's hook payloads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.cline import store

# By the name of the script, which is also the command's argument. A task is one turn.
PHASES: dict[str, Phase] = {
    "TaskStart": "prompt",
    "PostToolUse": "tool",
    "TaskComplete": "stop",
    "TaskCancel": "stop",
    "TaskError": "stop",
    "SessionShutdown": "end",
}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    # Cline's editor extension runs the same scripts, but older ones name no session.
    session = (payload.get("sessionContext") or {}).get("rootSessionId")
    event, folders = arguments[0], payload.get("workspaceRoots")
    if not (session and folders):
        return None
    # A subagent's task is no turn of the session's.
    phase = "tool" if payload.get("parent_agent_id") else PHASES[event]
    locator = store.messages_of(os.path.basename(session))
    return Trigger(event, phase, folders[0], locator, session, payload.get("reason"), detach=True)
