"""Reading a Gemini CLI session: its own files, then those of its subagents."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Optional

import msgspec

from agentlog_format import Record, SessionStart, ToolCall
from agentlog_format.ids import full_id, short_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.reading import Batch, Position, Reading, StartOver
from agentlog_hooks.adapting.stamps import stamp
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.agents.gemini import store
from agentlog_hooks.agents.gemini.conversation import Conversation, Memory
from agentlog_hooks.agents.gemini.project import imports_of, working_folder

TESTED_VERSION = "0.72.0"

# Every other line only notes the time.
_TOUCH = b'{"$set":{"lastUpdated":'
_TOUCH_BYTES = len(_TOUCH + b'"2027-01-02T07:06:07.624Z"}}\r\n')


class _File(msgspec.Struct, omit_defaults=True):
    memory: Memory = msgspec.field(default_factory=Memory)
    position: Position = msgspec.field(default_factory=Position)
    # Of a single document, which is rewritten whole.
    stamp: str = ""


class _State(msgspec.Struct, omit_defaults=True):
    # Both by file name.
    own: dict[str, _File] = {}
    subagents: dict[str, _File] = {}


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source
    own_files, subagent_files = store.files_of(source)
    read_until = {
        name: to_ms(file.memory.last_at)
        for name, file in state.own.items()
        if file.memory.begun and file.memory.last_at
    }
    # The call that started each subagent, by the subagent's full id.
    starters: dict[Optional[str], ToolCall] = {}
    for path in own_files:
        name = os.path.basename(path)
        file = state.own.setdefault(name, _File())
        elsewhere = max((until for other, until in read_until.items() if other != name), default=0)
        for at, records in _read_file(reading, path, file, is_subagent=False):
            if elsewhere and any(to_ms(record.t) <= elsewhere for record in records):
                # A resumed document is copied into a log; only our own logs can tell what is new.
                raise StartOver
            starters.update((r.child, r) for r in records if type(r) is ToolCall and r.child)
            yield Batch(_start(reading, source.key, at, path), records)
    for path in subagent_files:
        native = Path(path).stem
        starter = starters.get(full_id("gemini", native))
        name = os.path.basename(path)
        # Which call started it shows only once that call has ended.
        if starter or reading.final or name in state.subagents:
            file = state.subagents.setdefault(name, _File())
            for at, records in _read_file(reading, path, file, is_subagent=True):
                yield Batch(_start(reading, native, at, own_files[0], starter), records)


def _read_file(
    reading: Reading, path: str, file: _File, *, is_subagent: bool
) -> Iterator[tuple[datetime, list[Record]]]:
    """Yield the session's start time with each batch of a file's new records."""
    conversation = Conversation(
        file.memory,
        is_subagent=is_subagent,
        imports=lambda note: imports_of(reading.home, note, path),
        is_damage=reading.is_damage,
    )
    take = _take_document if path.endswith(".json") else _take_lines
    try:
        for _ in take(reading, path, file, conversation):
            if (records := conversation.flush()) and file.memory.start_time:
                yield file.memory.start_time, records
        reading.damaged += conversation.decoder.damaged
    except FileNotFoundError:
        return  # The client deletes the stub of a resume, and a chat with nothing in it.


def _take_lines(
    reading: Reading, path: str, file: _File, conversation: Conversation
) -> Iterator[None]:
    tail = Tail(reading, path, file.position, conversation.decoder)
    for text, offset in tail:
        if len(text) > _TOUCH_BYTES or not text.startswith(_TOUCH):
            conversation.take(text, f"line-{offset}")
            if tail.ends_batch():
                yield
    yield


def _take_document(
    reading: Reading, path: str, file: _File, conversation: Conversation
) -> Iterator[None]:
    now = stamp([path])
    if file.stamp and file.stamp != now:
        raise StartOver
    if not file.stamp:
        file.stamp = now
        conversation.take(Path(path).read_bytes(), "document")
        if reading.line_times is not None:
            reading.line_times.update(conversation.message_times)
        yield


def _start(
    reading: Reading, native: str, at: datetime, chat: str, starter: Optional[ToolCall] = None
) -> SessionStart:
    session_id, is_subagent = full_id("gemini", native), native != reading.source.key
    persona = (starter.input or {}).get("agent_name") or starter.tool if starter else None
    return reading.starts.get(session_id) or SessionStart(
        t=at,
        id="start",
        agent="gemini",
        session=short_id(native, from_end=is_subagent),
        session_id=session_id,
        cwd=working_folder(reading.home, chat),
        agent_name=persona and str(persona),
        parent=full_id("gemini", reading.source.key) if is_subagent else None,
        parent_call=starter.id if starter else None,
    )
