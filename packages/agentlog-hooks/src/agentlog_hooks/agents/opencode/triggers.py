"""What our plugin says: `agentlog hook AGENT EVENT DIRECTORY [SESSION [MS]]`. No payload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentlog_hooks.adapting.contracts import Phase, Trigger
from agentlog_hooks.agents.opencode.store import for_agent as store_of

_PHASES: dict[str, Phase] = {"idle": "stop", "exit": "end"}


class _Triggers:
    def __init__(self, agent: str) -> None:
        self._store = store_of(agent)

    def parse(self, payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
        store, (event, directory, *named) = self._store, arguments
        if not named:
            return Trigger(event, "start", directory, store.locator(""), needs_snapshots=False)
        root = store.root_session(named[0])
        if not (root and root.directory):
            return None
        return Trigger(
            event=event,
            # When a subagent stops, its parent goes on.
            phase=_PHASES.get(event, "tool") if root.id == named[0] else "tool",
            # The session's own, not the plugin's: in 2.x one process serves every project.
            folder=root.directory,
            locator=store.locator(root.id),
            session=root.id,
            approval=(named[0], int(named[1])) if event == "approval" else None,
            reason="exit" if event == "exit" else None,
            needs_snapshots=False,
        )


for_agent = _Triggers
