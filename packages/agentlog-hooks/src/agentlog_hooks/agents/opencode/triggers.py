"""What our plugin says: `agentlog hook opencode EVENT DIRECTORY [SESSION [MS]]`. No payload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_format.ids import full_id
from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.opencode import store
from agentlog_hooks.worktree.timings import note_approval
from agentlog_writer.home import default_home

_PHASES: dict[str, Phase] = {"idle": "stop", "exit": "end"}


def parse(payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
    event, directory, *named = arguments
    if not named:
        return Trigger(event, "start", directory, store.locator(""), compares_tree=False)
    root = store.root_session(named[0])
    if not (root and root.directory):
        return None
    if event == "approval":
        note_approval(default_home(), full_id("opencode", root.id), named[0], int(named[1]))
        return None
    return Trigger(
        event=event,
        # When a subagent stops, its parent goes on.
        phase=_PHASES.get(event, "tool") if root.id == named[0] else "tool",
        # The session's own, not the plugin's: in 2.x one process serves every project.
        folder=root.directory,
        locator=store.locator(root.id),
        session=root.id,
        reason="exit" if event == "exit" else None,
        compares_tree=False,
    )
