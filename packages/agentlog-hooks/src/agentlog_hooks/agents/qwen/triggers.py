"""Qwen Code's hook payloads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import COMMON_PHASES, Trigger, common_trigger


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    if not (trigger := common_trigger(payload, COMMON_PHASES)):
        return None
    # Some releases also announce the results of calls as a prompt, with no text.
    if trigger.phase == "prompt" and not payload.get("prompt"):
        return None
    return trigger._replace(detach=True, asks_approval=trigger.event == "PermissionRequest")
