"""Reading a Claude Code session: its transcript, then those of its subagents.

Some releases give a subagent no file of its own. They repeat its lines in the parent's file, each
wrapped in a `progress` line. Those are called echoes here.
"""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Optional, Union, get_args

import msgspec

from agentlog_format import Request, SessionStart
from agentlog_hooks.adapting.reading import Batch, Reading, StartOver
from agentlog_hooks.adapting.tail import Position, Tail
from agentlog_hooks.agents.claude import usage, wire
from agentlog_hooks.agents.claude.calls import in_main_checkout
from agentlog_hooks.agents.claude.conversation import Conversation, ConversationState
from agentlog_hooks.agents.claude.store import SIDE_REQUESTS, side_files
from agentlog_hooks.agents.claude.subagents import PREFIX, Subagents

TESTED_VERSION = "2.1.358"

_MAIN = ""
_ECHOES = ("agent_progress", "skill_progress")
_Undated = Union[
    wire.GeneratedTitle, wire.CustomTitle, wire.Summary, wire.PullRequestLink, wire.Unknown
]


class _State(msgspec.Struct, omit_defaults=True):
    # Both by name: `_MAIN`, or a subagent's `agent-<id>`.
    positions: dict[str, Position] = {}
    conversations: dict[str, ConversationState] = msgspec.field(default={}, name="memories")
    # The subagents that were read from their echoes.
    echoed: set[str] = set()


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source
    others = side_files(source.path)
    transcripts = (path for path in others if not path.endswith(SIDE_REQUESTS))
    subagents = Subagents(source.key, transcripts, reading.starts.values())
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
        self._reading, self._state, self._subagents, self._name = reading, state, subagents, name
        position = state.positions.setdefault(name, Position())
        self._tail = Tail(reading, path, position, wire.new_decoder())
        self._open: dict[str, Conversation] = {}
        self._side_requests: deque[Request] = deque()
        # Lines from before the conversation's first, which gives them their time.
        self._early: deque[tuple[_Undated, int]] = deque()
        # By the uuid of the line that it ends at: a summary's text and offset.
        self._summaries: dict[Optional[str], tuple[str, int]] = {}

    def read(self, side_requests_path: Optional[str] = None) -> Iterator[Batch]:
        positions, reading, tail = self._state.positions, self._reading, self._tail
        began = tail.offset
        if began and (start := self._known_start(self._name)):
            pending = self._resume(self._name, start).pending
            # A running call may have started a subagent. Reading it again tells `subagents` of it.
            for call_id in pending.notes:
                pending.get(call_id)
        if side_requests_path:
            position = positions.setdefault(SIDE_REQUESTS, Position())
            side_tail = Tail(reading, side_requests_path, position, wire.new_decoder())
            self._side_requests += usage.side_requests(side_tail)
        may_hold_back = not self._side_requests
        yield from tail.read(self._take, self._flush, self._has_running_calls)
        conversation = self._open.get(self._name)
        if not self._open or (conversation and conversation.awaits_origin):
            # The session has no line of its own yet, so a later pass reads all this again.
            positions.pop(SIDE_REQUESTS, None)
            self._state.conversations.pop(self._name, None)
            tail.rewind(began)
            return
        if conversation:
            conversation.out.records += self._side_requests
            held = conversation.hold_back() if may_hold_back and len(self._open) == 1 else None
            if held is not None:
                tail.rewind(held)
        yield from self._flush()

    def _has_running_calls(self) -> bool:
        return any(conversation.pending.in_batch for conversation in self._open.values())

    def _flush(self) -> Iterator[Batch]:
        return (conversation.flush() for conversation in self._open.values())

    def _take(self, line: object) -> None:
        offset = self._tail.offset
        if isinstance(line, wire.ConversationLine):
            self._take_conversation_line(line, offset)
        elif type(line) is wire.ProgressLine:
            self._take_echo(line, offset)
        elif type(line) is wire.QueueLine and self._name in self._open:
            self._open[self._name].state.inputs.apply(line, offset)
        elif isinstance(line, get_args(_Undated)):
            self._take_undated(line, offset)

    def _take_conversation_line(self, line: wire.ConversationLine, offset: int) -> None:
        name = self._name
        if line.is_sidechain and name == _MAIN and not self._reading.source.key.startswith(PREFIX):
            # The oldest clients keep their subagents' lines in the parent's file.
            name = PREFIX + (line.agent_id or "sidechain")
        conversation = self._open.get(name) or self._open_conversation(name, line)
        while self._side_requests and self._side_requests[0].t <= line.timestamp:
            conversation.out.records.append(self._side_requests.popleft())
        conversation.take(line, offset)
        if self._summaries and line.uuid in self._summaries:
            text, summary_offset = self._summaries.pop(line.uuid)
            conversation.title(text, line.timestamp, summary_offset)

    def _take_echo(self, line: wire.ProgressLine, offset: int) -> None:
        name = PREFIX + line.data.agent_id if line.data and line.data.agent_id else None
        if not name or name in self._subagents.paths:
            return
        for echo in self._echoes(line):
            if isinstance(echo, wire.Unknown):
                self._take_undated(echo, offset)
            elif isinstance(echo, wire.ConversationLine):
                self._state.echoed.add(name)
                if name not in self._open and line.call_id:
                    self._subagents.note_caller(name, line.call_id)
                conversation = self._open.get(name) or self._open_conversation(name, echo)
                # The subagent starts in its parent's folder, but may work in a stopped repository.
                echo.cwd = echo.cwd or line.cwd
                conversation.take(echo, offset)

    def _echoes(self, line: wire.ProgressLine) -> list[object]:
        if not (line.data and line.data.type in _ECHOES and line.data.message):
            return []
        echoes = self._tail.decoder.decode(bytes(line.data.message))
        for echo in echoes:
            if isinstance(echo, wire.ConversationLine):
                # Only the progress line has the branch and the release.
                echo.version = echo.version or line.version
                echo.git_branch = echo.git_branch or line.git_branch
        return echoes

    def _take_undated(self, line: _Undated, offset: int) -> None:
        if conversation := self._open.get(self._name):
            at = conversation.state.last_at or conversation.start.t
            if isinstance(line, wire.Unknown):
                out = conversation.out.at(at, f"line-{offset}")
                out.unknown("record", line.type, conversation.start.version, bytes(line.raw))
            elif isinstance(line, wire.PullRequestLink):
                conversation.link_pull_request(line.url, at)
            else:
                conversation.title(line.text, at, offset, custom=type(line) is wire.CustomTitle)
        elif isinstance(line, wire.Summary) and line.leaf:
            # A file can open with summaries of other sessions; the leaf tells whose it is.
            self._summaries[line.leaf] = line.text, offset
        else:
            self._early.append((line, offset))

    def _open_conversation(self, name: str, line: wire.ConversationLine) -> Conversation:
        known = self._known_start(name)
        conversation = self._resume(name, known or self._new_start(name, line))
        if name != _MAIN and not known:
            conversation.title(self._subagents.meta(name).description or "", line.timestamp, 0)
        while name == self._name and self._early:
            self._take_undated(*self._early.popleft())
        return conversation

    def _resume(self, name: str, start: SessionStart) -> Conversation:
        reading = self._reading
        state = self._state.conversations.setdefault(name, ConversationState())
        config_folder = Path(reading.source.path).parent.parent.parent
        conversation = self._open[name] = Conversation(
            start, state, self._subagents, config_folder, self._lines_at, final=reading.final
        )
        return conversation

    def _known_start(self, name: str) -> Optional[SessionStart]:
        key = self._reading.source.key
        if key.startswith(PREFIX):
            return next(iter(self._reading.starts.values()), None)
        return self._reading.known_start(f"{key}/{name}" if name else key)

    def _new_start(self, name: str, line: wire.ConversationLine) -> SessionStart:
        session = self._reading.source.key
        if session.startswith(PREFIX):
            # Older clients keep a subagent's file beside the sessions'.
            session, name = line.session_id or "unknown", session
            if isinstance(line, wire.UserLine):
                self._subagents.find_call(Path(self._reading.source.path).parent, session, line)
        if name and isinstance(line, wire.UserLine):
            self._subagents.note_task(name, line.message.text)
        meta = self._subagents.meta(name)
        caller = f"{session}/{PREFIX}{meta.parent_agent_id}" if meta.parent_agent_id else session
        native, parent = (f"{session}/{name}", caller) if name else (session, None)
        start = self._reading.new_start(native, line.timestamp, parent)
        # An older subagent's id is so short that the dash before it would be included.
        start.session = start.session.lstrip("-")
        # A subagent belongs where its parent does, whichever folder that had moved to.
        main = self._open[_MAIN].start if _MAIN in self._open else self._known_start(_MAIN)
        start.cwd = cwd = line.cwd or (main.cwd if main else None)
        root = in_main_checkout(cwd) if cwd else None
        start.root, start.worktree = main.root if main else root, cwd if cwd != root else None
        start.scripted = not name and (line.entrypoint or "").startswith("sdk")
        start.agent_name, start.parent_call = meta.agent_type, meta.tool_use_id
        start.version = line.version
        return start

    def _lines_at(self, offset: int, shape: type) -> Iterator[object]:
        for line in self._tail.lines_at(offset):
            held = self._echoes(line) if isinstance(line, wire.ProgressLine) else [line]
            yield from (each for each in held if isinstance(each, shape))
