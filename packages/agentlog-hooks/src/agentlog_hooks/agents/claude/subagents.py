"""Which call started which of a Claude Code session's subagents."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from agentlog_format import ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.agents.claude.store import SUFFIX
from agentlog_hooks.agents.claude.wire import Detail, SubagentMeta

PREFIX = "agent-"


class Subagents:
    """Knows the subagents of one session, by the name of their file: `agent-<id>`."""

    def __init__(self, session: str, transcripts: Iterable[str]) -> None:
        self._session = session
        self.paths = {os.path.basename(path).removesuffix(SUFFIX): path for path in transcripts}
        self._metas: dict[str, SubagentMeta] = {}

    def meta(self, name: str) -> SubagentMeta:
        if name not in self._metas:
            try:
                content = Path(self.paths[name].removesuffix(SUFFIX) + ".meta.json").read_bytes()
                self._metas[name] = msgspec.json.decode(content, type=SubagentMeta)
            except (KeyError, OSError, *DECODE_ERRORS):
                self._metas[name] = SubagentMeta()
        return self._metas[name]

    def child_of(self, call: ToolCall, detail: Detail | None) -> str | None:
        if detail and isinstance(detail.agent_id, str):
            name: str | None = PREFIX + detail.agent_id
        else:
            name = next(
                (name for name in self.paths if self.meta(name).tool_use_id == call.id), None
            )
        if not name:
            return None
        # Older clients write no meta file, so the call is the only word on the subagent.
        meta, given = self.meta(name), call.input or {}
        meta.tool_use_id = meta.tool_use_id or call.id
        meta.agent_type = meta.agent_type or str(given.get("subagent_type") or "") or None
        meta.description = meta.description or str(given.get("description") or "")
        return full_id("claude", f"{self._session}/{name}")
