"""Reading an OpenCode session, then those of its subagents."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Optional

import msgspec

from agentlog_format import Command, FileChange, Record, SessionStart, Title, ToolCall
from agentlog_format.ids import full_id, short_id
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.reading import BATCH_BYTES, Batch, Reading, StartOver
from agentlog_hooks.agents.opencode import store
from agentlog_hooks.agents.opencode.calls import calls_of
from agentlog_hooks.agents.opencode.changes import NO_SNAPSHOT, Step, Workplace
from agentlog_hooks.agents.opencode.conversation import Conversation, StoredMessage
from agentlog_hooks.agents.opencode.messages import Translator
from agentlog_hooks.agents.opencode.rows import find_session, with_descendants
from agentlog_hooks.agents.opencode.snapshots import Snapshots
from agentlog_hooks.agents.opencode.templates import Templates

TESTED_VERSION = "2.2.5"

_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-[\d-]+T[\d:.]+Z")
_SUBAGENT_TITLE = re.compile(r"(.*) \(@(\S+) subagent\)", re.DOTALL)
# `opencode run` denies questions in 1.x, and in both lines quotes an argument that has a space.
_DENIES_QUESTIONS = re.compile(r'"permission": ?"question"[^}]*"action": ?"deny"')
_QUOTED_ARGUMENT = re.compile(r'"(?=[^"]* ).*"(?:\n\n<file name=.*)?', re.DOTALL)


class _Progress(msgspec.Struct, omit_defaults=True):
    """Rows change in place and undo deletes them, so a position alone would not do."""

    # How many messages at the start are done with, and a checksum of their keys.
    settled: int = 0
    checksum: int = 0
    # The `_mark` of each record yielded from the messages after them.
    yielded: set[int] = set()
    title: int = 0
    lacks_snapshot: bool = False


class _State(msgspec.Struct, omit_defaults=True):
    sessions: dict[str, _Progress] = {}


def read(reading: Reading) -> Iterator[Batch]:
    source = reading.source
    with store.backends_of(source) as backends, closing(Snapshots(source.path)) as snapshots:
        root = find_session(backends, source.key)
        sessions = with_descendants(backends, root) if root else []
        family = _Family(
            reading, snapshots, [Conversation(backends, session) for session in sessions]
        )
        for conversation in family.members:
            yield from family.read(conversation)


class _Family:
    """A session and its subagents', during one pass."""

    def __init__(self, reading: Reading, snapshots: Snapshots, members: list[Conversation]) -> None:
        self._reading, self.members = reading, members
        self._workplace = Workplace(members, snapshots)
        self._state = reading.state(_State)
        # By a subagent's full id: the call that started it.
        self._starters: dict[str, Optional[str]] = {}

    def read(self, conversation: Conversation) -> Iterator[Batch]:
        session, keys = conversation.session, conversation.keys
        progress = self._state.sessions.setdefault(session.id, _Progress())
        if _checksum(keys[: progress.settled]) != progress.checksum:
            raise StartOver
        records: list[Record] = []
        size = 0
        for entry, new in self._new_records(conversation, progress):
            records += new
            size += entry.size
            if size > BATCH_BYTES:
                yield Batch(self._start(conversation), records)
                records, size = [], 0
                conversation.release()
        progress.checksum = _checksum(keys[: progress.settled])
        if keys and (progress.settled or progress.yielded):
            yield Batch(self._start(conversation), [*_title(conversation, progress), *records])
        conversation.release()

    def _new_records(
        self, conversation: Conversation, progress: _Progress
    ) -> Iterator[tuple[StoredMessage, list[Record]]]:
        def step_of(entry: StoredMessage) -> Step:
            return Step(self._reading.home, entry, conversation, self._workplace)

        is_attended = not self._start(self.members[0]).scripted
        translator = Translator(conversation.session.version, is_attended, step_of, self._command)
        known, progress.yielded = progress.yielded, set()
        last = len(conversation.headers) - 1
        for index in range(progress.settled, last + 1):
            entry = conversation.entry(index)
            is_over = entry is not None and conversation.is_over(entry)
            if not entry or not (is_over or self._reading.final):
                progress.yielded |= known
                return
            if is_over and self._reading.line_times is not None:
                self._reading.line_times.add(entry.created)
            records: list[Record] = []
            try:
                for record in translator.records(entry, is_over):
                    records.append(record)
            except Exception as error:
                entry.damaged += self._reading.is_damage(error)
            own_mark = _checksum([entry.key])
            self._reading.damaged += 0 if own_mark in known else entry.damaged
            # The last message stays open: its parts are stored after it.
            if is_over and index == progress.settled and index < last:
                progress.settled += 1
            else:
                progress.yielded.update(map(_mark, records), [own_mark] if entry.damaged else [])
            if known:
                records = [record for record in records if _mark(record) not in known]
            if progress.lacks_snapshot:
                records = [record for record in records if record.id != NO_SNAPSHOT]
            origin = conversation.origin_of(entry)
            for record in records:
                record.origin = origin
                progress.lacks_snapshot |= record.id == NO_SNAPSHOT
                if type(record) is ToolCall and record.child:
                    self._starters.setdefault(record.child, record.id)
            yield entry, records

    def _start(self, conversation: Conversation) -> SessionStart:
        session = conversation.session
        session_id = full_id("opencode", session.id)
        if known := self._reading.starts.get(session_id):
            return known
        titled = _SUBAGENT_TITLE.fullmatch(session.title or "")
        return SessionStart(
            t=from_ms(session.created),
            id="start",
            agent="opencode",
            session=short_id(session.id, from_end=True),
            session_id=session_id,
            cwd=session.directory,
            root=None if os.path.isdir(session.directory or "") else session.top,
            version=session.version,
            scripted=not session.parent and _is_scripted(conversation),
            agent_name=session.agent or (titled and titled[2]) if session.parent else None,
            parent=session.parent and full_id("opencode", session.parent),
            parent_call=self._starters.get(session_id) or self._starter(conversation),
        )

    def _starter(self, child: Conversation) -> Optional[str]:
        """Find the call in the parent's request of that time, which may still be running."""
        session = child.session
        for parent in (other for other in self.members if other.session.id == session.parent):
            earlier = [
                i for i, header in enumerate(parent.headers) if header.created <= session.created
            ]
            for entry in filter(None, map(parent.entry, earlier[-1:-3:-1])):
                calls = [c for c in calls_of(entry, None).values() if c.family == "subagent"]
                named = [call for call in calls if call.child == full_id("opencode", session.id)]
                # 2.x names the child only once the call has ended.
                found = named or [
                    call
                    for call in calls
                    if not call.child and (call.input or {}).get("description") == session.title
                ]
                if len(found) == 1:
                    return found[0].id
        return None

    def _command(self, prompt: str) -> Optional[Command]:
        return self._templates.command_of(prompt)

    @cached_property
    def _templates(self) -> Templates:
        config_folder = store.config_folder(Path(self._reading.source.path))
        return Templates(config_folder, self.members[0].session.directory)


def _is_scripted(conversation: Conversation) -> bool:
    session = conversation.session
    if _DENIES_QUESTIONS.search(session.permission or ""):
        return True
    own = (i for i, header in enumerate(conversation.headers) if header.created >= session.created)
    for entry in filter(None, map(conversation.entry, own)):
        if entry.message.type == "user":
            typed = (part.text for part in entry.message.content if not part.synthetic)
            return bool(_QUOTED_ARGUMENT.fullmatch(entry.message.text or "".join(typed)))
    return False


def _title(conversation: Conversation, progress: _Progress) -> Iterator[Title]:
    text = conversation.session.title or ""
    checksum = _checksum([text])
    if checksum != progress.title and text and not _PLACEHOLDER_TITLE.fullmatch(text):
        progress.title = checksum
        titled = conversation.session.parent and _SUBAGENT_TITLE.fullmatch(text)
        # Dated by the last message, so that it is pruned with the messages and not before.
        at = from_ms(max(conversation.session.created, *(h.created for h in conversation.headers)))
        yield Title(t=at, id=f"title:{checksum:x}", content=titled[1] if titled else text)


def _mark(record: Record) -> int:
    """A running call has another mark once it has ended, as it is then yielded again."""
    if isinstance(record, FileChange):
        return _checksum([str(record.call), record.file, str(record.id)])
    return _checksum([str(record.id), str(type(record) is ToolCall and record.status)])


def _checksum(texts: list[str]) -> int:
    return zlib.crc32("\n".join(texts).encode("utf-8", "replace"))
