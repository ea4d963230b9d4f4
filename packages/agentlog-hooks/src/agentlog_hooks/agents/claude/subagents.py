"""Which call started which of a Claude Code session's subagents."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from agentlog_format import SessionStart, ToolCall
from agentlog_format.ids import full_id
from agentlog_hooks.adapting.wire import decode_or_none
from agentlog_hooks.agents.claude import wire
from agentlog_hooks.agents.claude.calls import new_call
from agentlog_hooks.agents.claude.store import SUFFIX

PREFIX = "agent-"


class Subagents:
    """Knows the subagents of one session, by the name of their file: `agent-<id>`."""

    def __init__(
        self, session: str, transcripts: Iterable[str], starts: Iterable[SessionStart]
    ) -> None:
        self._session = session
        self.paths = {os.path.basename(path).removesuffix(SUFFIX): path for path in transcripts}
        self._metas: dict[str, wire.SubagentMeta] = {}
        self._calls_by_task: dict[str, ToolCall] = {}
        self._calls_by_id: dict[str | None, ToolCall] = {}
        # By call id: the subagent that it started. Earlier passes left theirs in `starts`.
        self._linked: dict[str | None, str] = {
            start.parent_call: str(start.session_id).rpartition("/")[2]
            for start in starts
            if start.parent_call
        }

    def meta(self, name: str) -> wire.SubagentMeta:
        if name not in self._metas:
            content = b""
            with suppress(KeyError, OSError):
                content = Path(self.paths[name].removesuffix(SUFFIX) + ".meta.json").read_bytes()
            self._metas[name] = decode_or_none(content, wire.SubagentMeta) or wire.SubagentMeta()
        return self._metas[name]

    def note_call(self, call: ToolCall) -> None:
        """Remember a call that starts a subagent, whose lines may come before the call's result."""
        self._calls_by_task[str((call.input or {}).get("prompt"))] = call
        self._calls_by_id[call.id] = call

    def note_caller(self, name: str, call_id: str) -> None:
        """Link a subagent to the call that a progress line names."""
        if call := self._calls_by_id.get(call_id):
            self._link(name, call)
        else:
            self.meta(name).tool_use_id = self.meta(name).tool_use_id or call_id

    def find_call(self, folder: Path, parent: str, task: wire.UserLine) -> None:
        """Note the calls in the parent's transcript that may have given a subagent its task.

        A subagent whose file lies beside its parent's is read on its own, without that call.
        """
        # The client starts one subagent of each kind with this task, and with no call.
        if task.message.text == "Warmup" or os.path.basename(parent) != parent:
            return
        with suppress(OSError, ValueError), open(folder / (parent + SUFFIX), "rb") as stream:
            texts = (text for text in stream if b'"subagent_type"' in text)
            for line in chain.from_iterable(map(wire.new_decoder().decode, texts)):
                if isinstance(line, wire.AssistantLine) and line.timestamp <= task.timestamp:
                    for block in line.message.blocks:
                        self.note_call(new_call(block.id, block.name, block.input, line.timestamp))

    def note_task(self, name: str, task: str) -> None:
        """Link a subagent that has no known call to the call whose prompt was its task."""
        if not self.meta(name).tool_use_id and (call := self._calls_by_task.pop(task, None)):
            self._link(name, call)

    def child_of(self, call: ToolCall, detail: wire.ResultDetail | None) -> str | None:
        """Return the full id of the subagent that a finished call started."""
        if detail and isinstance(detail.agent_id, str):
            name: str | None = PREFIX + detail.agent_id
        else:
            # An interrupted call has no details.
            in_meta_file = (each for each in self.paths if self.meta(each).tool_use_id == call.id)
            name = self._linked.get(call.id) or next(in_meta_file, None)
        if not name:
            return None
        self._link(name, call)
        return full_id("claude", f"{self._session}/{name}")

    def _link(self, name: str, call: ToolCall) -> None:
        """Older clients write no meta file, so only the call describes the subagent."""
        meta, given = self.meta(name), call.input or {}
        self._linked[call.id] = name
        meta.tool_use_id = meta.tool_use_id or call.id
        meta.agent_type = meta.agent_type or str(given.get("subagent_type") or "") or None
        meta.description = meta.description or str(given.get("description") or "")
