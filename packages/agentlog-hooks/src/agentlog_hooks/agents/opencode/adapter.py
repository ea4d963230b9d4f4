"""Reading an OpenCode session, then those of its subagents."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Optional

import msgspec

from agentlog_format import FileChange, Record, SessionStart, Title, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.reading import BATCH_BYTES, Batch, Reading, StartOver
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.opencode import store
from agentlog_hooks.agents.opencode.calls import calls_of
from agentlog_hooks.agents.opencode.changes import NO_SNAPSHOT, OpenCodeStep, SharedTree, Snapshots
from agentlog_hooks.agents.opencode.conversation import SessionMessages, StoredMessage
from agentlog_hooks.agents.opencode.messages import MessageTranslator
from agentlog_hooks.agents.opencode.rows import find_session, with_descendants
from agentlog_hooks.agents.opencode.templates import Templates

_TESTED_VERSIONS = {"opencode": "2.2.5", "kilo": "7.7.7"}

_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-[\d-]+T[\d:.]+Z")
_SUBAGENT_TITLE = re.compile(r"(.*) \(@(\S+) subagent\)", re.DOTALL)
# `opencode run` denies questions in 1.x, and in every release quotes an argument that has a space.
_DENIES_QUESTIONS = re.compile(r'"permission": ?"question"[^}]*"action": ?"deny"')
_QUOTED_ARGUMENT = re.compile(r'"(?=[^"]* ).*"(?:\n\n<file name=.*)?', re.DOTALL)


class _Progress(msgspec.Struct, omit_defaults=True):
    """How far a session was read. No offset would do: rows change, and undo deletes them."""

    # How many messages at the start are fully logged, and a checksum of their keys.
    settled: int = 0
    checksum: int = 0
    # The `_record_checksum` of each record yielded from the messages after them.
    yielded: set[int] = set()
    # A checksum of the last title logged.
    title: int = 0
    lacks_snapshot: bool = False


class _State(msgspec.Struct, omit_defaults=True):
    sessions: dict[str, _Progress] = {}


def for_agent(agent: str) -> SimpleNamespace:
    return SimpleNamespace(TESTED_VERSION=_TESTED_VERSIONS[agent], read=_read)


def _read(reading: Reading) -> Iterator[Batch]:
    source = reading.source
    with store.backends_of(source) as backends, closing(Snapshots(source.path)) as snapshots:
        if root := find_session(backends, source.key):
            members = with_descendants(backends, root)
            family = [SessionMessages(source.agent, backends, each) for each in members]
            reader = _SessionReader(reading, SharedTree(reading.home, family, snapshots))
            for conversation in family:
                yield from reader.read(conversation)


class _SessionReader:
    """Reads a session and those of its subagents, for one pass."""

    def __init__(self, reading: Reading, tree: SharedTree) -> None:
        self._reading, self._tree, self._members = reading, tree, tree.family
        agent, data = reading.source.agent, Path(reading.source.path)
        config_folder = store.for_agent(agent).config_folder(data)
        self._templates = Templates(agent, config_folder, tree.family[0].session.directory)
        self._state = reading.state(_State)
        # By a subagent's full id: the call that started it.
        self._starting_calls: dict[str, Optional[str]] = {}

    def read(self, conversation: SessionMessages) -> Iterator[Batch]:
        session, keys = conversation.session, conversation.keys
        # Kilo's fork copies the subagents too.
        if session.parent_id and all(
            h.created < session.time_created for h in conversation.headers
        ):
            return
        progress = self._state.sessions.setdefault(session.id, _Progress())
        if _checksum(keys[: progress.settled]) != progress.checksum:
            raise StartOver
        records: list[Record] = []
        size = 0
        for stored, new in self._new_records(conversation, progress):
            records += new
            size += stored.size
            if size > BATCH_BYTES:
                yield Batch(self._start(conversation), records)
                records, size = [], 0
                conversation.release()
        progress.checksum = _checksum(keys[: progress.settled])
        if keys and (progress.settled or progress.yielded):
            yield Batch(self._start(conversation), [*_title(conversation, progress), *records])
        conversation.release()

    def _new_records(
        self, conversation: SessionMessages, progress: _Progress
    ) -> Iterator[tuple[StoredMessage, list[Record]]]:
        is_attended = not self._start(self._members[0]).scripted
        known, progress.yielded = progress.yielded, set()
        last = len(conversation.headers) - 1
        for index in range(progress.settled, last + 1):
            stored = conversation.load(index)
            is_over = stored is not None and conversation.is_over(stored)
            if not stored or not (is_over or self._reading.final):
                progress.yielded |= known
                return
            if is_over and self._reading.line_times is not None:
                self._reading.line_times.add(stored.created)
            out = MessageTranslator(stored, is_over, conversation.session.version, self._templates)
            try:
                if stored.message.type == "assistant":
                    step = OpenCodeStep(stored, conversation, self._tree)
                    out.translate_reply(step, is_attended=is_attended)
                else:
                    out.translate()
            except Exception as error:
                stored.damaged += self._reading.is_damage(error)
            # The damage in a message that is read in several passes counts once.
            records, damage_checksum = out.records, checksum(stored.key)
            self._reading.damaged += 0 if damage_checksum in known else stored.damaged
            # The last message is never settled, since its parts are stored after it.
            if is_over and index == progress.settled and index < last:
                progress.settled += 1
            else:
                progress.yielded.update(map(_record_checksum, records))
                progress.yielded.update([damage_checksum] if stored.damaged else [])
            if known:
                records = [record for record in records if _record_checksum(record) not in known]
            if progress.lacks_snapshot:
                records = [record for record in records if record.id != NO_SNAPSHOT]
            origin = conversation.origin_of(stored)
            for record in records:
                record.origin = origin
                progress.lacks_snapshot |= record.id == NO_SNAPSHOT
                if type(record) is ToolCall and record.child:
                    self._starting_calls.setdefault(record.child, record.id)
            yield stored, records

    def _start(self, conversation: SessionMessages) -> SessionStart:
        session = conversation.session
        if known := self._reading.known_start(session.id):
            return known
        at = from_ms(session.time_created)
        start = self._reading.new_start(session.id, at, session.parent_id, clock_id=True)
        start.cwd, start.version = session.directory, session.version
        start.root = None if os.path.isdir(session.directory or "") else session.top
        if session.parent_id:
            titled = _SUBAGENT_TITLE.fullmatch(session.title or "")
            start.agent_name = session.agent or (titled and titled[2])
        else:
            start.scripted = _is_scripted(conversation)
        noted = self._starting_calls.get(str(start.session_id))
        start.parent_call = noted or self._starting_call(conversation)
        return start

    def _starting_call(self, child: SessionMessages) -> Optional[str]:
        """Look for the call that started a subagent in the parent's messages of that time."""
        session = child.session
        for parent in (other for other in self._members if other.session.id == session.parent_id):
            times = (header.created for header in parent.headers)
            earlier = [index for index, at in enumerate(times) if at <= session.time_created]
            for stored in parent.load_each(earlier[-1:-3:-1]):
                calls = [c for c in calls_of(stored, None).values() if c.family == "subagent"]
                named = [call for call in calls if call.child == full_id(child.agent, session.id)]
                # 2.x names the child only once the call has ended.
                found = named or [
                    call
                    for call in calls
                    if not call.child and (call.input or {}).get("description") == session.title
                ]
                if len(found) == 1:
                    return found[0].id
        return None


def _is_scripted(conversation: SessionMessages) -> bool:
    session = conversation.session
    if _DENIES_QUESTIONS.search(session.permission or ""):
        return True
    own = (i for i, h in enumerate(conversation.headers) if h.created >= session.time_created)
    for stored in conversation.load_each(own):
        if stored.message.type == "user":
            typed = (part.text for part in stored.message.content if not part.synthetic)
            return bool(_QUOTED_ARGUMENT.fullmatch(stored.message.text or "".join(typed)))
    return False


def _title(conversation: SessionMessages, progress: _Progress) -> Iterator[Title]:
    session, text = conversation.session, conversation.session.title or ""
    if checksum(text) != progress.title and text and not _PLACEHOLDER_TITLE.fullmatch(text):
        progress.title = checksum(text)
        titled = session.parent_id and _SUBAGENT_TITLE.fullmatch(text)
        # Dated by the last message, so that it is pruned with the messages and not before.
        at = from_ms(max(session.time_created, *(h.created for h in conversation.headers)))
        yield Title(t=at, id=f"title:{progress.title:x}", content=titled[1] if titled else text)


def _record_checksum(record: Record) -> int:
    """A running call has another checksum once it has ended, as it is then yielded again."""
    if isinstance(record, FileChange):
        return _checksum([str(record.call), record.file, str(record.id)])
    return _checksum([str(record.id), str(type(record) is ToolCall and record.status)])


def _checksum(texts: list[str]) -> int:
    return checksum("\n".join(texts))
