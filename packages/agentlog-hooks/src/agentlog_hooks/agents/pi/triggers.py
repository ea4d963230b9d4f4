"""What our extension says: `agentlog hook pi EVENT DIRECTORY FILE [REASON]`. No payload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.pi import store

_PHASES: dict[str, Phase] = {
    "session_start": "start",
    "before_agent_start": "prompt",
    "agent_end": "stop",
    "session_shutdown": "end",
}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event, directory, file, *reason = arguments
    phase, session = _PHASES.get(event, "tool"), store.session_of(file)
    return Trigger(event, phase, directory, file, session, next(iter(reason), None), detach=True)
