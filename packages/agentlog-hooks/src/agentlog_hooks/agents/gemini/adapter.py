"""Reading a Gemini CLI session: its own files, then those of its subagents."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Optional

import msgspec
from msgspec import field

from agentlog_format import SessionStart, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.reading import Batch, Reading, StartOver
from agentlog_hooks.adapting.stamps import stamp
from agentlog_hooks.adapting.tail import Position, Tail
from agentlog_hooks.agents.gemini import store
from agentlog_hooks.agents.gemini.conversation import Conversation, ConversationState
from agentlog_hooks.agents.gemini.project import working_folder

TESTED_VERSION = "0.72.0"


class _FileState(msgspec.Struct, omit_defaults=True):
    conversation: ConversationState = field(default_factory=ConversationState, name="memory")
    position: Position = field(default_factory=Position)
    # Of a single document, which is rewritten whole.
    stamp: str = ""


class _State(msgspec.Struct, omit_defaults=True):
    # Both by file name.
    own: dict[str, _FileState] = {}
    subagents: dict[str, _FileState] = {}


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source
    own_files, subagent_files = store.files_of(source)
    read_until = {
        name: to_ms(file.conversation.last_at)
        for name, file in state.own.items()
        if file.conversation.begun and file.conversation.last_at
    }
    # The call that started each subagent, by the subagent's full id.
    starters: dict[Optional[str], ToolCall] = {}
    for path in own_files:
        name = os.path.basename(path)
        file = state.own.setdefault(name, _FileState())
        elsewhere = max((until for other, until in read_until.items() if other != name), default=0)
        for batch in _read_file(reading, source.key, path, file):
            if elsewhere and any(to_ms(record.t) <= elsewhere for record in batch.records):
                # Resuming copies a document into a new file; only our logs show what is new.
                raise StartOver
            starters.update((r.child, r) for r in batch.records if type(r) is ToolCall and r.child)
            yield batch
    for path in subagent_files:
        native, name = Path(path).stem, os.path.basename(path)
        starter = starters.get(full_id("gemini", native))
        # Which call started it shows only once that call has ended.
        if starter or reading.final or name in state.subagents:
            file = state.subagents.setdefault(name, _FileState())
            yield from _read_file(reading, native, path, file, starter)


def _read_file(
    reading: Reading, native: str, path: str, file: _FileState, starter: Optional[ToolCall] = None
) -> Iterator[Batch]:
    """Yield what is new in a file of the session `native`."""
    parent = None if native == reading.source.key else reading.source.key
    conversation = Conversation(reading, path, file.conversation, is_subagent=bool(parent))

    def new_start(at: datetime) -> SessionStart:
        start = reading.new_start(native, at, parent)
        own_files, _ = store.files_of(reading.source)
        start.cwd = working_folder(reading, own_files[0] if parent else path)
        if starter:
            start.agent_name = str((starter.input or {}).get("agent_name") or starter.tool)
            start.parent_call = starter.id
        return start

    def flush() -> Iterator[Batch]:
        if (records := conversation.flush()) and (at := file.conversation.start_time):
            yield Batch(reading.known_start(native) or new_start(at), records)

    # The client deletes the stub of a resume, and a chat with nothing in it.
    with suppress(FileNotFoundError):
        if not path.endswith(".json"):
            tail = Tail(reading, path, file.position, conversation.decoder)
            yield from tail.read(
                lambda line: conversation.take(line, tail.text, f"line-{tail.offset}"), flush
            )
        elif not file.stamp:
            file.stamp = stamp([path])
            conversation.take_document(Path(path).read_bytes(), "document")
        elif file.stamp != stamp([path]):
            raise StartOver
        yield from flush()
        reading.damaged += conversation.decoder.damaged
