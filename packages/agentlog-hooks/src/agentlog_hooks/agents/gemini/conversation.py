"""One chat file's lines, turned into records.

The file is a log of operations on what the model sees next. Those that remove or reword history
are not applied, since our log keeps all that happened, and the copies that they add are left out.
"""

from datetime import datetime
from typing import NamedTuple, Optional, Union

import msgspec

from agentlog_format import Event, FileChange, Record, Title, ToolCall
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.reading import Reading, StartOver
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.gemini import user_text
from agentlog_hooks.agents.gemini.project import IMPORTED, ImportedHistory, imports_of
from agentlog_hooks.agents.gemini.replies import is_reply, reply_records
from agentlog_hooks.agents.gemini.wire import Line, text_of

# The message that describes the environment has this id in every session.
_ENVIRONMENT_ID = "d04923d38bb0f6017037e74183378ef4"
_SUMMARY_ACKNOWLEDGED = "Got it. Thanks for the additional context!"
# The client writes its copies in one burst, and then an operation. An imported file has lost its
# operations, so there a pause marks the end.
_COPY_GAP_MILLISECONDS = 1000


class ConversationState(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same file needs."""

    start_time: Optional[datetime] = None
    last_at: Optional[datetime] = None
    # False until the first prompt or reply. The client's own messages alone make no session.
    begun: bool = False
    # Whether the client is writing history out again under new ids.
    copying: bool = False
    # The newest reply, which is written again as its calls progress, and what is logged of it.
    reply: Optional[str] = None
    reply_ms: int = 0
    logged: set[str] = set()
    # Checksums of the titles and summaries that are logged.
    checksums: set[int] = set()
    imports: list[ImportedHistory] = []


class _BufferedReply(NamedTuple):
    """The latest copy of a reply. It is translated only when the batch ends."""

    line: Line
    at: datetime
    asked: Optional[datetime]


class Conversation:
    def __init__(
        self, reading: Reading, path: str, state: ConversationState, *, is_subagent: bool
    ) -> None:
        self._reading, self._path, self._state = reading, path, state
        self._is_subagent = is_subagent
        self.decoder = LineDecoder[Line](Line)
        # By id, so that a message's last copy takes the place of its first.
        self._entries: dict[str, Union[_BufferedReply, RecordBuilder]] = {}
        # The newest reply as the last pass left it.
        self._earlier_reply, self._earlier_ms = state.reply, state.reply_ms
        self._earlier_logged = state.logged

    def take_document(self, text: bytes, place: str) -> None:
        """Translate a whole document, or one of its messages."""
        for line in self.decoder.decode(text):
            try:
                self.take(line, text, place)
            except Exception as error:
                self.decoder.damaged += self._reading.is_damage(error)

    def take(self, line: Line, text: bytes, place: str) -> None:
        """Translate a line, decoded from `text`. `place` names it, should it have no id."""
        if line.id and line.type and line.timestamp:
            # `Tail` collects the times of lines, but not those within a document.
            if self._reading.line_times is not None:
                self._reading.line_times.add(to_ms(line.timestamp))
            self._message(line, line.id, line.timestamp, text)
        elif line.session_id:
            self._state.start_time = self._state.start_time or line.start_time
            for index, message in enumerate(line.messages):
                self.take_document(bytes(message), f"{place}:{index}")
            self._title(line.summary)
        elif line.settings:
            # Some releases write all history out again, with new times. Only a summary can be new.
            for message in line.settings.messages[:2]:
                for copy in self.decoder.decode(bytes(message)):
                    self._summary_if_new(text_of(copy.content), copy.id, copy.timestamp)
            self._title(line.settings.summary)
        elif line.patch or line.rewind_to:
            self._state.copying = False
            # A subagent is compacted by rewording its first message.
            if self._is_subagent and line.patch and line.patch.updates:
                first = text_of(line.patch.updates[0].content)
                self._summary_if_new(first, None, self._state.last_at)
        elif line.id and line.type in ("user", "gemini"):
            self.decoder.damaged += 1
        else:
            self._unknown(place, line.type or "operation", text)

    def flush(self) -> list[Record]:
        """Return the records so far, and remember what they leave open."""
        records: list[Record] = []
        for entry in self._entries.values():
            try:
                records += (
                    self._new_in(entry) if isinstance(entry, _BufferedReply) else entry.records
                )
            except Exception as error:
                self.decoder.damaged += self._reading.is_damage(error)
        self._entries = {}
        for imported in self._state.imports:
            for record in records:
                if to_ms(record.t) < imported.at_ms and type(record) is not Title:
                    record.origin = imported.origin
        return records

    def _title(self, summary: Optional[str]) -> None:
        state = self._state
        at = state.last_at or state.start_time
        # A subagent's summary is its result.
        if summary and at and not self._is_subagent and self._is_new(summary):
            key = f"title:{checksum(summary):x}"
            self._entry(key, at).title(summary)

    def _message(self, line: Line, key: str, at: datetime, text: bytes) -> None:
        state = self._state
        if state.copying and state.last_at:
            state.copying = to_ms(at) - to_ms(state.last_at) <= _COPY_GAP_MILLISECONDS
        if line.type == "gemini":
            if is_reply(line):
                self._reply(line, key, at)
                return
            state.copying = state.copying or text_of(line.content) == _SUMMARY_ACKNOWLEDGED
        elif line.type == "user":
            self._user(line, key, at)
        elif line.type not in ("info", "warning", "error"):
            self._unknown(key, str(line.type), text, at)
        elif key.startswith("import-") and text_of(line.content).startswith(IMPORTED):
            state.imports = imports_of(self._reading, line, self._path)
        elif state.begun:
            user_text.add_notice(self._entry(key, at), line, state.reply)
        state.start_time, state.last_at = state.start_time or at, at

    def _user(self, line: Line, key: str, at: datetime) -> None:
        state, text = self._state, text_of(line.content)
        if state.copying or key == _ENVIRONMENT_ID:
            return
        if state.last_at and text.startswith(user_text.ENVIRONMENT):
            # A checkpoint is restored by writing it out from its first message.
            state.copying = True
        elif user_text.is_summary(text):
            state.copying = True
            state.checksums.add(checksum(text))
            self._summary(text, key, at)
        else:
            out = RecordBuilder().at(at, key)
            user_text.add_user_message(out, line)
            if out.records:
                self._entries[key], state.begun = out, True

    def _reply(self, line: Line, key: str, at: datetime) -> None:
        state, known = self._state, self._entries.get(key)
        if isinstance(known, _BufferedReply):
            # A later copy may have cut the results short.
            results = {call.id: call.result for call in known.line.tool_calls or () if call.id}
            for call in line.tool_calls or ():
                call.result = results.get(call.id) or call.result
            self._entries[key] = _BufferedReply(line, at, known.asked)
            return
        at_ms = to_ms(at)
        if key != self._earlier_reply and at_ms < self._earlier_ms:
            # Only the logs can tell how much they hold of an older reply.
            raise StartOver
        is_new = key != state.reply and at_ms >= state.reply_ms
        self._entries[key] = _BufferedReply(line, at, state.last_at if is_new else None)
        if is_new:
            state.reply, state.reply_ms, state.logged = key, at_ms, set()
            state.start_time, state.last_at = state.start_time or at, at
        state.begun, state.copying = True, False

    def _new_in(self, reply: _BufferedReply) -> list[Record]:
        """Return those of a reply's records that no earlier pass has logged in full."""
        key, state, records, is_new = reply.line.id, self._state, [], True
        logged = self._earlier_logged if key == self._earlier_reply else ()
        for record in reply_records(*reply):
            # A change or an event is new if the call before it is.
            if not isinstance(record, (FileChange, Event)):
                is_new = record.id not in logged
                is_running = type(record) is ToolCall and not record.status
                if is_new and key == state.reply and not is_running:
                    state.logged.add(str(record.id))
            if is_new:
                records.append(record)
        return records

    def _summary_if_new(self, text: str, key: Optional[str], at: Optional[datetime]) -> None:
        if at and user_text.is_summary(text) and self._is_new(text):
            self._summary(text, key or f"summary:{checksum(text):x}", at)

    def _summary(self, text: str, key: str, at: datetime) -> None:
        out, self._state.begun = self._entry(key, at), True
        out.event("compaction")
        out.harness("compaction", text)

    def _is_new(self, text: str) -> bool:
        """Tell whether a title or a summary is not logged yet, and count it as logged."""
        is_new = checksum(text) not in self._state.checksums
        self._state.checksums.add(checksum(text))
        return is_new

    def _entry(self, key: str, at: datetime) -> RecordBuilder:
        out = self._entries[key] = RecordBuilder().at(at, key)
        return out

    def _unknown(self, key: str, kind: str, text: bytes, at: Optional[datetime] = None) -> None:
        if at := at or self._state.last_at or self._state.start_time:
            self._entry(key, at).unknown("record", kind, None, text)
        else:
            self.decoder.damaged += 1
