"""Reading a Codex thread: its rollout, any that continue it after a revert, and its title."""

import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import Optional

import msgspec
from msgspec import field

from agentlog_format import Event, SessionStart, Title
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import plausible
from agentlog_hooks.adapting.pending import Checkpoint
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.tail import Position, Tail, open_plain
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.codex import store, wire
from agentlog_hooks.agents.codex.conversation import Conversation, ConversationState
from agentlog_hooks.agents.codex.decoder import new_decoder
from agentlog_hooks.agents.codex.lineage import Lineage

TESTED_VERSION = "0.177.4"


class _FileState(msgspec.Struct, omit_defaults=True):
    position: Position = field(default_factory=Position)
    conversation: ConversationState = field(default_factory=ConversationState, name="memory")
    # The client may write an earlier running total again. By each one's checksum: its first line's
    # offset, so that reading that line again is no repeat.
    seen_totals: dict[int, int] = {}


class _State(msgspec.Struct, omit_defaults=True):
    files: dict[str, _FileState] = {}
    # The id of the last title logged.
    title: str = ""


class _TitleEntry(msgspec.Struct):
    id: str
    thread_name: str
    updated_at: str = ""


def read(reading: Reading) -> Iterator[Batch]:
    state, latest = reading.state(_State), ConversationState()
    for file_id, path in store.rollouts(reading.source.watch):
        file = state.files.setdefault(file_id, _FileState(conversation=latest.for_next_file()))
        yield from _Transcript(reading, path, file).read()
        latest = file.conversation
    if latest.last_at and (start := reading.known_start(reading.source.key)):
        lineages = [file.conversation.lineage for file in state.files.values()]
        titles = LineDecoder[_TitleEntry](_TitleEntry).decode(store.title_entry(reading.source))
        for entry in titles:
            key, name = f"title:{zlib.crc32(msgspec.json.encode(entry)):x}", entry.thread_name
            is_new = entry.id == reading.source.key and key != state.title
            if is_new and name and not any(_is_imported(entry, each) for each in lineages):
                state.title = key
                # Dated within the session, so that it goes to the session's log or nowhere.
                yield Batch(start, [Title(t=latest.last_at, id=key, content=name, custom=True)])


def _is_imported(title: _TitleEntry, lineage: Lineage) -> bool:
    """An import names its thread after the original's title or first prompt."""
    if lineage.is_imported or not lineage.import_ended:
        return lineage.is_imported
    try:
        return plausible(msgspec.convert(title.updated_at, datetime)) < lineage.import_ended
    except (msgspec.ValidationError, ValueError):
        return True


class _Transcript:
    """One rollout."""

    def __init__(self, reading: Reading, path: str, file: _FileState) -> None:
        self._reading, self._path, self._state = reading, path, file.conversation
        opener = open_plain
        if path.endswith(store.COMPRESSED):
            from agentlog_hooks.agents.codex.compressed import is_whole, open_compressed

            opener = open_compressed
            reading.damaged += not is_whole(path)
        self._tail = tail = Tail(reading, path, file.position, new_decoder(), opener)
        self._conversation = Conversation(reading.source.key, self._state, file.seen_totals, tail)
        # Before the first of the calls that are running.
        self._checkpoint: Optional[Checkpoint] = None

    def read(self) -> Iterator[Batch]:
        running = self._state.calls.open
        yield from self._tail.read(self._take, self._flush, lambda: running)
        if self._reading.final:
            self._conversation.calls.end_file()
        # A command that has outlived its call may run for hours, so nothing waits for that.
        if self._checkpoint and running and not any(note.output for note in running.values()):
            self._checkpoint.restore()
            self._tail.rewind(self._checkpoint.offset)
        yield from self._flush()

    def _take(self, line: wire.Line) -> None:
        state, payload = self._state, line.payload
        if not (self._reading.final or state.calls.open) and isinstance(payload, wire.FunctionCall):
            self._checkpoint = Checkpoint(self._tail.offset, self._conversation.out, state)
        if not (line.timestamp or state.last_at or type(payload) is wire.SessionMeta):
            # A bare file has a time only in its header, which is lost, and its name.
            state.last_at = store.time_in_name(self._path)
            if not state.last_at:
                self._tail.decoder.damaged += 1
                return
        self._conversation.take(line)

    def _flush(self) -> Iterator[Batch]:
        reading, meta, out = self._reading, self._state.meta, self._conversation.out
        if start := reading.known_start(reading.source.key):
            yield out.flush(start)
        elif meta and self._state.calls.cwd:
            # A subagent's task may be encrypted; the name that it was given is not.
            if meta.subagent and (name := (meta.agent_path or "").rpartition("/")[2]):
                out.at(meta.timestamp, "title:task").title(name)
            # Even if empty: corrections then withdraw what was logged of an imported session.
            yield out.flush(self._new_start())
        elif any(type(record) is not Event for record in out.records):
            yield out.flush(self._new_start())
        else:
            # With no header and nothing that we know, this is no session; `sync` reports that.
            reading.damaged += len(out.records)
            out.clear()
        self._checkpoint = None
        self._conversation.begin_batch()

    def _new_start(self) -> SessionStart:
        thread, records = self._reading.source.key, self._conversation.out.records
        meta = self._state.meta or wire.SessionMeta(id=thread, timestamp=records[0].t)
        started_by = meta.subagent if isinstance(meta.subagent, dict) else {"other": meta.subagent}
        spawn = started_by.get("thread_spawn")
        parent = meta.parent_thread_id or _text_field(spawn, "parent_thread_id")
        start = self._reading.new_start(thread, meta.timestamp, parent, clock_id=True)
        start.cwd, start.version = meta.cwd or self._state.calls.cwd, meta.cli_version
        if meta.git:
            start.remote, start.commit = meta.git.repository_url, meta.git.commit_hash
        by_program = meta.source in ("exec", "mcp") or meta.originator == "codex_exec"
        start.scripted = not parent and (by_program or bool(meta.subagent))
        role = meta.agent_role or _text_field(spawn, "agent_role")
        start.agent_name = role or _text_field(started_by, "other")
        return start


def _text_field(value: object, name: str) -> Optional[str]:
    text = field_of(value, name)
    return text if isinstance(text, str) else None
