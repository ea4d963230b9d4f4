"""Cursor's hook payloads. They are the only place where it gives its token counts."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.cursor import store

if TYPE_CHECKING:
    from agentlog_format import Record

# A headless run sends neither of the first two.
PHASES: dict[str, Phase] = {"beforeSubmitPrompt": "prompt", "stop": "stop", "sessionEnd": "end"}
# The same events, as Claude Code's settings name them.
_OWN_NAMES = {"UserPromptSubmit": "beforeSubmitPrompt", "Stop": "stop", "SessionEnd": "sessionEnd"}
# The transcript can be written after the hook.
_WRITE_DELAY_SECONDS = 1.5


def is_sender(payload: dict[str, Any]) -> bool:
    return "cursor_version" in payload


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event = _OWN_NAMES.get(name := payload.get("hook_event_name", ""), name)
    session, folders = payload.get("conversation_id"), payload.get("workspace_roots")
    if not (event in PHASES and session and folders):
        return None
    # On Windows it writes `/c:/Users/...`.
    folder = re.sub("^/(?=[A-Za-z]:)", "", folders[0])
    transcript = payload.get("transcript_path") or ""
    if not transcript.endswith(f"{session}{store.SUFFIX}") or "subagents" in transcript:
        transcript = store.transcript_of(folder, os.path.basename(session))
    return Trigger(
        event=event,
        phase=PHASES[event],
        folder=folder,
        locator=transcript,
        session=session,
        reason=payload.get("reason"),
        detach=True,
        has_usage=event == "stop" and "input_tokens" in payload,
        write_delay=_WRITE_DELAY_SECONDS,
        needs_snapshots=False,
    )


def usage(payload: dict[str, Any]) -> list[Record]:
    """Return the sum over a turn's requests."""
    from agentlog_format import Request
    from agentlog_format.times import now
    from agentlog_hooks.adapting.wire import count_without

    key = f"usage:{payload.get('generation_id')}:{payload.get('loop_count', 0)}"
    # With "default", Cursor chooses a model and does not say which.
    model = "cursor/auto" if payload.get("model") == "default" else payload.get("model")
    request = Request(t=now(), id=key, message=key, model=model, purpose="run totals")
    read, written = payload.get("cache_read_tokens"), payload.get("cache_write_tokens")
    request.tokens_input = count_without(payload["input_tokens"], read, written)
    request.tokens_output = count_without(payload.get("output_tokens"))
    request.tokens_cache_read, request.tokens_cache_write = map(count_without, (read, written))
    return [request]
