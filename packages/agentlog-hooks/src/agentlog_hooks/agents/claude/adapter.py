"""Reading a Claude Code session: its transcript, then those of its subagents."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Optional, Union

import msgspec

from agentlog_format import Request, SessionStart
from agentlog_format.ids import full_id, short_id
from agentlog_hooks.adapting.reading import (
    BATCH_BYTES,
    Batch,
    Position,
    Reading,
    StartOver,
    unknown_event,
)
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.agents.claude import wire
from agentlog_hooks.agents.claude.calls import in_main_checkout
from agentlog_hooks.agents.claude.conversation import Conversation, Memory, Surroundings
from agentlog_hooks.agents.claude.side_requests import read_side_requests
from agentlog_hooks.agents.claude.store import SIDE_REQUESTS, side_files
from agentlog_hooks.agents.claude.subagents import PREFIX, Subagents

TESTED_VERSION = "2.1.358"

_MAIN = ""
_ECHOES = ("agent_progress", "skill_progress")
_Undated = Union[wire.GeneratedTitle, wire.CustomTitle, wire.Summary, wire.Unknown]


class _State(msgspec.Struct, omit_defaults=True):
    # Both by name: `_MAIN`, or a subagent's `agent-<id>`.
    positions: dict[str, Position] = {}
    memories: dict[str, Memory] = {}
    # Subagents that were read from their echo in the parent's file, having none of their own.
    echoed: set[str] = set()


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source
    others = side_files(source.path)
    subagents = Subagents(source.key, (path for path in others if not path.endswith(SIDE_REQUESTS)))
    subagents.recall(reading.starts.values())
    if state.echoed & subagents.paths.keys():
        raise StartOver
    if os.path.exists(source.path):
        main = _Transcript(reading, state, subagents, _MAIN, source.path)
        yield from main.read(next((p for p in others if p.endswith(SIDE_REQUESTS)), None))
    for name, path in subagents.paths.items():
        yield from _Transcript(reading, state, subagents, name, path).read()


class _Transcript:
    """One file. It holds one conversation, and may echo those of subagents."""

    def __init__(
        self, reading: Reading, state: _State, subagents: Subagents, name: str, path: str
    ) -> None:
        self._reading, self._state, self._subagents = reading, state, subagents
        self._name, self._decoder = name, wire.TranscriptDecoder()
        self._position = state.positions.setdefault(name, Position())
        self._tail = Tail(reading, path, self._position, self._decoder)
        config_folder = Path(reading.source.path).parent.parent.parent
        self._surroundings = Surroundings(config_folder, subagents, self._lines_at)
        self._open: dict[str, Conversation] = {}
        self._side_requests: deque[Request] = deque()
        # Lines from before the conversation's first, which gives them their time.
        self._early: deque[tuple[_Undated, int]] = deque()
        self._summaries: dict[Optional[str], tuple[str, int]] = {}

    def read(self, side_requests_path: Optional[str] = None) -> Iterator[Batch]:
        positions, reading, tail = self._state.positions, self._reading, self._tail
        began = self._position.offset
        if began and (start := self._known_start(self._name)):
            self._resume(self._name, start)
        if side_requests_path:
            side_position = positions.setdefault(SIDE_REQUESTS, Position())
            self._side_requests += read_side_requests(side_requests_path, side_position, reading)
        may_hold_back = not reading.final and not self._side_requests
        for text, offset in tail:
            self._take_line(text, offset)
            if offset >= BATCH_BYTES and tail.ends_batch(
                has_running_calls=self._has_running_calls()
            ):
                yield from self._flush()
        conversation = self._open.get(self._name)
        if not self._open or (conversation and conversation.awaits_origin):
            # Nothing of the session's own yet: what was read waits for that.
            positions.pop(SIDE_REQUESTS, None)
            self._state.memories.pop(self._name, None)
            tail.rewind(began)
            return
        if conversation:
            conversation.add(self._side_requests)
            held = conversation.hold_back() if may_hold_back and len(self._open) == 1 else None
            if held is not None:
                tail.rewind(held)
        yield from self._flush()

    def _has_running_calls(self) -> bool:
        return any(conversation.has_running_calls for conversation in self._open.values())

    def _flush(self) -> Iterator[Batch]:
        return (conversation.flush() for conversation in self._open.values())

    def _take_line(self, text: bytes, offset: int) -> None:
        decoder = self._decoder
        for line in decoder.decode(text):
            try:
                if isinstance(line, wire.ConversationLine):
                    self._take_spoken(line, offset)
                elif type(line) is wire.ProgressLine:
                    self._take_echo(line, offset)
                elif type(line) is wire.QueueLine:
                    if self._name in self._open:
                        self._open[self._name].take_queue_operation(line, offset)
                elif isinstance(line, (wire.GeneratedTitle, wire.CustomTitle, wire.Summary)):
                    self._take_undated(line, offset)
                elif type(line) is wire.PullRequestLink:
                    self._reading.project.pull_request_urls.append(line.url)
            except Exception as error:
                decoder.damaged += self._reading.is_damage(error)
        while decoder.unknown:
            self._take_undated(decoder.unknown.pop(0), offset)

    def _take_spoken(self, line: wire.ConversationLine, offset: int) -> None:
        name = self._name
        if line.is_sidechain and name == _MAIN and not self._reading.source.key.startswith(PREFIX):
            # The oldest clients keep their subagents' lines in the parent's file.
            name = PREFIX + (line.agent_id or "sidechain")
        conversation = self._open.get(name) or self._conversation(name, line)
        while self._side_requests and self._side_requests[0].t <= line.timestamp:
            conversation.add([self._side_requests.popleft()])
        conversation.take(line, offset)
        if self._summaries and line.uuid in self._summaries:
            text, summary_offset = self._summaries.pop(line.uuid)
            conversation.title(text, line.timestamp, summary_offset, custom=False)

    def _take_echo(self, line: wire.ProgressLine, offset: int) -> None:
        name = PREFIX + line.data.agent_id if line.data and line.data.agent_id else None
        if name and name not in self._subagents.paths:
            for echo in self._echoes(line):
                self._state.echoed.add(name)
                if name not in self._open and line.call_id:
                    if parent := self._open.get(self._name):
                        # Reading the call again tells `subagents` the persona and the title.
                        parent.logged_call(line.call_id)
                    self._subagents.note_caller(name, line.call_id)
                conversation = self._conversation(name, echo)
                # The subagent starts in its parent's folder, but may work in a stopped repository.
                echo.cwd = echo.cwd or line.cwd
                conversation.take(echo, offset)

    def _echoes(self, line: wire.ProgressLine) -> list[wire.ConversationLine]:
        if not (line.data and line.data.type in _ECHOES and line.data.message):
            return []
        decoded = self._decoder.decode(bytes(line.data.message))
        echoes = [echo for echo in decoded if isinstance(echo, wire.ConversationLine)]
        for echo in echoes:
            # Only the progress line has the branch and the release.
            echo.version = echo.version or line.version
            echo.git_branch = echo.git_branch or line.git_branch
        return echoes

    def _take_undated(self, line: _Undated, offset: int) -> None:
        if self._name not in self._open:
            if isinstance(line, wire.Summary) and line.leaf:
                # A file can open with summaries of other sessions; the leaf tells whose it is.
                self._summaries[line.leaf] = line.text, offset
            else:
                self._early.append((line, offset))
            return
        conversation = self._open[self._name]
        start = conversation.start
        at = conversation.last_at or start.t
        if isinstance(line, wire.Unknown):
            raw = bytes(line.raw)
            event = unknown_event(f"line-{offset}", at, "record", line.type, start.version, raw)
            conversation.add([event])
        else:
            conversation.title(line.text, at, offset, custom=isinstance(line, wire.CustomTitle))

    def _conversation(self, name: str, line: wire.ConversationLine) -> Conversation:
        if name not in self._open:
            known = self._known_start(name)
            conversation = self._resume(name, known or self._new_start(name, line))
            if name != _MAIN and not known:
                task = self._subagents.meta(name).description or ""
                conversation.title(task, line.timestamp, 0, custom=False)
            while name == self._name and self._early:
                self._take_undated(*self._early.popleft())
        return self._open[name]

    def _resume(self, name: str, start: SessionStart) -> Conversation:
        memory = self._state.memories.setdefault(name, Memory())
        conversation = self._open[name] = Conversation(start, memory, self._surroundings)
        if not self._subagents.paths.keys() <= self._state.memories.keys():
            # One of these calls may have started the subagent that is new.
            for call_id in memory.running:
                conversation.logged_call(call_id)
        return conversation

    def _known_start(self, name: str) -> Optional[SessionStart]:
        key, starts = self._reading.source.key, self._reading.starts
        if key.startswith(PREFIX):
            return next(iter(starts.values()), None)
        return starts.get(full_id("claude", f"{key}/{name}" if name else key))

    def _new_start(self, name: str, line: wire.ConversationLine) -> SessionStart:
        session = self._reading.source.key
        if session.startswith(PREFIX):
            # Older clients keep a subagent's file beside the sessions'.
            session, name = line.session_id or "unknown", session
            if isinstance(line, wire.UserLine):
                self._subagents.find_call(Path(self._reading.source.path).parent, session, line)
        native = f"{session}/{name}" if name else session
        # A subagent belongs where its parent does, whichever folder that had moved to.
        parent = self._open[_MAIN].start if _MAIN in self._open else self._known_start(_MAIN)
        cwd = line.cwd or (parent.cwd if parent else None)
        root = in_main_checkout(cwd) if cwd else None
        if name and isinstance(line, wire.UserLine):
            self._subagents.note_task(name, line.message.text)
        meta = self._subagents.meta(name)
        caller = f"{session}/{PREFIX}{meta.parent_agent_id}" if meta.parent_agent_id else session
        return SessionStart(
            t=line.timestamp,
            id="start",
            agent="claude",
            # An older subagent's id is so short that the dash before it would be included.
            session=short_id(native, from_end=bool(name)).lstrip("-"),
            session_id=full_id("claude", native),
            cwd=cwd,
            root=parent.root if parent else root,
            worktree=cwd if cwd != root else None,
            version=line.version,
            scripted=not name and (line.entrypoint or "").startswith("sdk"),
            agent_name=meta.agent_type,
            parent=full_id("claude", caller) if name else None,
            parent_call=meta.tool_use_id,
        )

    def _lines_at(self, offset: int) -> Iterator[object]:
        for line in wire.TranscriptDecoder().decode(self._tail.line_at(offset)):
            yield from self._echoes(line) if isinstance(line, wire.ProgressLine) else [line]
