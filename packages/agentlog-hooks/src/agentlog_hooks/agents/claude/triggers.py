"""Claude Code's hook payloads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agentlog_hooks.adapting.contracts import COMMON_PHASES, Trigger, common_trigger

if TYPE_CHECKING:
    from agentlog_format import FileChange


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    # Copilot CLI runs Claude Code's hooks too. Its payloads have a time; Claude Code's never do.
    if "timestamp" in payload and "COPILOT_CLI" in os.environ:
        return None
    # The payload's folder follows the agent's `cd`, which may leave the repository.
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    trigger = common_trigger({**payload, "cwd": project} if project else payload, COMMON_PHASES)
    if not trigger:
        return None
    response = payload.get("tool_response")
    # Older clients do not say whether a subagent made the call, and send no prompt id either.
    may_be_subagent = "agent_id" in payload or "prompt_id" not in payload
    is_command = payload.get("tool_name") in ("Bash", "PowerShell")
    duration = payload.get("duration_ms") if is_command else None
    return trigger._replace(
        run_time=None if duration is None else (payload["tool_use_id"], int(duration)),
        # A subagent may have a worktree of its own.
        cwd=None if "agent_id" in payload else payload.get("cwd"),
        # A headless client leaves the details out of a subagent's transcript.
        has_changes=may_be_subagent
        and isinstance(response, dict)
        and ("structuredPatch" in response or "bashEditDiff" in response),
    )


def changes(payload: dict[str, Any]) -> list[FileChange]:
    import json

    from agentlog_format.jsonl import LineDecoder
    from agentlog_format.times import now
    from agentlog_hooks.agents.claude.calls import changes_of, new_call
    from agentlog_hooks.agents.claude.wire import ResultDetail

    call = new_call(payload["tool_use_id"], payload["tool_name"], payload["tool_input"], now())
    details = LineDecoder[ResultDetail](ResultDetail).decode(
        json.dumps(payload["tool_response"]).encode()
    )
    run_time = payload.get("duration_ms")
    return [change for detail in details for change in changes_of(call, detail, run_time)]
