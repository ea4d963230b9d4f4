"""VS Code's hook payloads."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.vscode import store

# VS Code saves a chat in its own time. The next hook, or the next read, captures what came late.
PHASES: dict[str, Phase] = {"UserPromptSubmit": "prompt", "Stop": "stop"}
# The payload names the extension's own log, which lacks results and is soon deleted.
_EXTENSION_LOG = re.compile(r"(?i)(.+)[/\\]github\.copilot-chat[/\\]transcripts[/\\](.+\.jsonl)")


def is_sender(payload: dict[str, Any]) -> bool:
    return bool(_EXTENSION_LOG.fullmatch(str(payload.get("transcript_path"))))


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event = payload.get("hook_event_name") or payload.get("hookEventName")
    log = _EXTENSION_LOG.fullmatch(str(payload.get("transcript_path")))
    if not (log and event in PHASES):
        return None
    return Trigger(
        event=event,
        phase=PHASES[event],
        folder=payload.get("cwd") or os.getcwd(),
        locator=os.path.join(log[1], store.CHATS, log[2]),
        session=log[2].removesuffix(".jsonl"),
        detach=True,
        needs_snapshots=False,
    )
