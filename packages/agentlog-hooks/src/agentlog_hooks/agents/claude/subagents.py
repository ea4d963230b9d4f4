"""Which call started which of a Claude Code session's subagents."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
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
        self._calls_by_task: dict[str, ToolCall] = {}

    def meta(self, name: str) -> SubagentMeta:
        if name not in self._metas:
            try:
                content = Path(self.paths[name].removesuffix(SUFFIX) + ".meta.json").read_bytes()
                self._metas[name] = msgspec.json.decode(content, type=SubagentMeta)
            except (KeyError, OSError, *DECODE_ERRORS):
                self._metas[name] = SubagentMeta()
        return self._metas[name]

    def note_call(self, call: ToolCall) -> None:
        """Remember a call that starts a subagent, which may speak before the call returns."""
        self._calls_by_task[str((call.input or {}).get("prompt"))] = call

    def note_task(self, name: str, task: str) -> None:
        if not self.meta(name).tool_use_id and (call := self._calls_by_task.pop(task, None)):
            self._link(name, call)

    def child_of(self, call: ToolCall, detail: Detail | None) -> str | None:
        """Return the full id of the subagent that a finished call started."""
        if detail and isinstance(detail.agent_id, str):
            name = PREFIX + detail.agent_id
        elif call.id in self._names_by_call:
            name = self._names_by_call[call.id]
        else:
            return None
        self._link(name, call)
        return full_id("claude", f"{self._session}/{name}")

    @cached_property
    def _names_by_call(self) -> dict[str | None, str]:
        return {self.meta(name).tool_use_id: name for name in self.paths}

    def _link(self, name: str, call: ToolCall) -> None:
        """Older clients write no meta file, so the call is the only word on the subagent."""
        meta, given = self.meta(name), call.input or {}
        meta.tool_use_id = meta.tool_use_id or call.id
        meta.agent_type = meta.agent_type or str(given.get("subagent_type") or "") or None
        meta.description = meta.description or str(given.get("description") or "")
