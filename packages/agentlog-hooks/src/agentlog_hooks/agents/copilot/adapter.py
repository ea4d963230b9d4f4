"""Reading a Copilot CLI transcript, which a session shares with its subagents."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, Optional

import msgspec

from agentlog_format import SessionStart
from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.tail import Position, Tail
from agentlog_hooks.agents.copilot.conversation import Conversation, ConversationState
from agentlog_hooks.agents.copilot.requests import apply_totals
from agentlog_hooks.agents.copilot.titles import title_of
from agentlog_hooks.agents.copilot.wire import IGNORED, IGNORED_PREFIXES, Data, Line, Usage, data_of
from agentlog_writer.appending.headers import full_commit_id

TESTED_VERSION = "1.0.102"

_SUBAGENT_STARTED = "subagent.started"
_SHUTDOWN = "session.shutdown"
# A fork names its origin after the lines that it copied. Those may hold an earlier fork's note.
_FORK_NOTE = re.compile(r"Forked from .*?\(([0-9a-fA-F-]{36})\) as ", re.DOTALL)


class _CopiedSpan(NamedTuple):
    """The lines before `end`, and after any earlier span, are those of the session `origin`."""

    end: int
    origin: str


class _State(msgspec.Struct, omit_defaults=True):
    position: Position = msgspec.field(default_factory=Position)
    copied: list[_CopiedSpan] = []
    # Until it has a record, the main conversation's start is kept nowhere else.
    start: Optional[SessionStart] = None
    last_at: Optional[datetime] = None
    # By the agent's id of the session; a subagent's is `<session>/<subagent>`.
    conversations: dict[str, ConversationState] = msgspec.field(default={}, name="memories")
    titles: set[str] = set()
    # The session that the last line was copied from.
    origin: Optional[str] = None
    # By model, as the client last gave them.
    totals: dict[str, Usage] = {}


def read(reading: Reading) -> Iterator[Batch]:
    state = reading.state(_State)
    if not state.position.offset:
        copied = _copied_spans(reading.source.path)
        if copied is None:
            return
        state.copied = copied
    yield from _Transcript(reading, state).read()


def _copied_spans(path: str) -> Optional[list[_CopiedSpan]]:
    """Return what a fork copied, or None if the file does not yet reach its own first line."""
    lines = LineDecoder[Line](Line)
    spans: list[_CopiedSpan] = []
    started = None
    with open(path, "rb") as stream:
        for text, end in complete_lines(stream):
            for line in lines.decode(text):
                is_note = line.type == "session.info"
                data = (data_of(line) if is_note or started is None else None) or Data()
                if started is None:
                    started = to_ms(data.start_time or line.timestamp)
                    continue
                if is_note and (note := _FORK_NOTE.match(data.message or "")):
                    spans.append(_CopiedSpan(end, note[1]))
                if to_ms(line.timestamp) >= started:
                    return spans
    # A file with no readable line is read all the same, so that its damage is counted.
    return [] if started is None and lines.damaged else None


class _Transcript:
    def __init__(self, reading: Reading, state: _State) -> None:
        self._reading, self._state, self._key = reading, state, reading.source.key
        self._tail = Tail(reading, reading.source.path, state.position, LineDecoder[Line](Line))
        # The conversations that have a line in this batch.
        self._open: dict[str, Conversation] = {}

    def read(self) -> Iterator[Batch]:
        yield from self._tail.read(self._take, self._flush)
        self._add_title()
        yield from self._flush()

    def _flush(self) -> Iterator[Batch]:
        conversations, self._open = self._open.values(), {}
        for conversation in conversations:
            # A subagent's start is known from one line only, so it is handed over at once.
            if conversation.out.records or conversation.start.parent:
                yield conversation.out.flush(conversation.start)

    def _take(self, line: Line) -> None:
        state, offset = self._state, self._tail.offset
        handler = getattr(Conversation, "on_" + line.type.replace(".", "_"), None)
        if not handler and (line.type in IGNORED or line.type.startswith(IGNORED_PREFIXES)):
            return
        line.id = line.id or f"line-{offset}"
        is_known = handler or line.type in (_SUBAGENT_STARTED, _SHUTDOWN)
        if line.ephemeral and not is_known:
            return
        if not (data := data_of(line) if is_known else Data()):
            self._tail.decoder.damaged += 1
            return
        # A call's start only adds to the record of its request, and so does not date the title.
        if line.type != "tool.execution_start":
            state.last_at = line.timestamp
        state.start = state.start or self._main_start(line, data)
        origin = next((span.origin for span in state.copied if offset < span.end), None)
        if line.type == "session.resume" or origin != state.origin:
            self._forget_run()
        state.origin = origin
        # Older clients mark a subagent's lines only by the call that started it.
        started_by = data.tool_call_id if line.type == _SUBAGENT_STARTED else None
        agent = line.agent_id or started_by or data.parent_tool_call_id
        # A copied subagent keeps its original id, so that forks do not multiply it.
        native = f"{origin or self._key}/{agent}" if agent else self._key
        is_new = agent and not (native in self._open or self._reading.known_start(native))
        start = self._subagent_start(native, line, data, state.start) if is_new else None
        conversation = self._conversation(native, start)
        out = conversation.out.at(line.timestamp, line.id)
        before = len(out.records)
        if handler:
            handler(conversation, line, data)
        elif not is_known:
            out.unknown("record", line.type, state.start.version, self._tail.text)
        elif line.type == _SHUTDOWN:
            self._end_run(line, data, conversation)
        # Older clients, which give no type, describe the kind of agent instead of its task.
        elif data.agent_type and (task := data.agent_description):
            out.title(task)
        if origin and not agent:
            for record in out.records[before:]:
                record.origin = full_id("copilot", origin)

    def _end_run(self, line: Line, data: Data, main: Conversation) -> None:
        state = self._state
        runs = {native: each.requests for native, each in state.conversations.items()}
        previous = state.totals
        state.totals = {model: used.usage for model, used in (data.model_metrics or {}).items()}
        lacks_input = any(r.output_is_partial for run in runs.values() for r in run.incomplete)
        if state.totals and lacks_input and not any(run.has_usage_lines for run in runs.values()):
            agents = [self._conversation(n).requests for n, run in runs.items() if run.incomplete]
            main.out.records += list(apply_totals(line, state.totals, previous, agents))
        else:
            main.requests.name_model(line, data.current_model)
        self._forget_run()

    def _forget_run(self) -> None:
        """Forget the client's last run. If it was killed, it has no totals and stays partial."""
        for saved in self._state.conversations.values():
            saved.requests.incomplete, saved.requests.has_usage_lines = [], False
            saved.shell_lines = {}

    def _conversation(self, native: str, start: Optional[SessionStart] = None) -> Conversation:
        """Return a conversation of this batch. `start` is needed for a new subagent."""
        if native not in self._open:
            start = start or self._reading.known_start(native) or self._state.start
            assert start, "the first line gives it"
            states = self._state.conversations
            branch = states[self._key].branch if self._key in states else None
            state = states.setdefault(native, ConversationState(branch=branch))
            self._open[native] = Conversation(start, state, self._tail)
        return self._open[native]

    def _main_start(self, line: Line, data: Data) -> SessionStart:
        start = self._reading.new_start(self._key, data.start_time or line.timestamp)
        start.version = data.copilot_version
        if context := data.context:
            start.cwd, start.commit = context.cwd, full_commit_id(context.head_commit)
            if context.repository and context.host_type == "github":
                start.remote = f"github.com/{context.repository}"
        return start

    def _subagent_start(
        self, native: str, line: Line, data: Data, main: SessionStart
    ) -> SessionStart:
        parent, call = native.partition("/")[0], None
        if line.type == _SUBAGENT_STARTED:
            call = data.tool_call_id
            for caller, saved in self._state.conversations.items():
                if call in saved.running:
                    saved.running[call].child = full_id("copilot", native)
                    parent = parent if caller == self._key else caller
        start = self._reading.new_start(native, line.timestamp, parent)
        start.cwd, start.version, start.remote = main.cwd, main.version, main.remote
        start.agent_name, start.parent_call = data.agent_name, call
        return start

    def _add_title(self) -> None:
        state = self._state
        opening = state.conversations.get(self._key, ConversationState()).opening
        if opening is None or not state.last_at:
            return
        title = title_of(self._reading.source.path, state.last_at, opening)
        if title and title.id not in state.titles:
            state.titles.add(str(title.id))
            self._conversation(self._key).out.records.append(title)
