"""Codex CLI's hook payloads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import COMMON_PHASES, Phase, Trigger, common_trigger

_PHASES: dict[str, Phase] = {**COMMON_PHASES, "Interrupt": "stop"}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    # SubagentStop alone has the parent's file as its `transcript_path`. `--ephemeral` has none.
    transcript = payload.get("agent_transcript_path") or payload.get("transcript_path")
    # A subagent's work is part of its root's turn, so all of its events count as "tool".
    phases = {} if "agent_id" in payload else _PHASES
    if not (trigger := common_trigger({**payload, "transcript_path": transcript}, phases)):
        return None
    # Always detached: the client waits for some hooks, and kills the others when it exits.
    return trigger._replace(detach=True, asks_approval=trigger.event == "PermissionRequest")
