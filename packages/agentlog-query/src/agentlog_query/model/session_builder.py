"""One session's records, turned into rows. Giving it a record twice changes nothing.

A clock that is set back must not put an answer before its question. So nothing that follows a
prompt in the log begins earlier than that prompt, and an end before its own start is left blank.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from typing import Any

import msgspec

from agentlog_format import (
    AssistantMsg,
    Event,
    FileChange,
    HarnessMsg,
    Reasoning,
    Record,
    Request,
    Title,
    ToolCall,
    ToolResult,
    UserMsg,
)
from agentlog_format.ids import change_id
from agentlog_format.jsonl import within_depth
from agentlog_format.times import to_ms
from agentlog_query.model.rows import CallRow, ChangeRow, MessageRow, PartRow, SessionRow
from agentlog_query.model.texts import call_text, title_from_prompt
from agentlog_query.model.words import spaced

_encode = msgspec.json.Encoder().encode
# Some clients stamp a quick call's start a moment after its end.
_JITTER_MS = 1000
# These may be logged after a later prompt, so their time is never taken for a wrong clock.
_UNORDERED = (Event, FileChange, ToolResult)


class SessionBuilder:
    def __init__(self, db: sqlite3.Connection, session: SessionRow, *, is_new: bool) -> None:
        self._db, self.session = db, session
        self._prefix = session.id + "/"
        self._has_rows = not is_new
        self._messages: dict[str, MessageRow] = {}
        self._calls: dict[str, CallRow] = {}
        self._parts: list[PartRow] = []
        self._changes: dict[object, ChangeRow] = {}
        self._seen: set[str] = set()
        self._last: MessageRow | None = None
        self._last_prompt: MessageRow | None = None
        if not is_new:
            self._recall()
        self._has_saved_messages = self._last is not None
        self._handlers: dict[type, Callable[[Any, str, int], None]] = {
            Request: self._request,
            ToolCall: self._call,
            AssistantMsg: self._reply,
            Reasoning: self._reply,
            UserMsg: self._input,
            HarnessMsg: self._input,
            ToolResult: self._late_result,
            FileChange: self._change,
            Event: self._event,
            Title: self._title,
        }

    def add(self, record: Record, record_id: str, at: int) -> None:
        if at > self.session.last_record_at:
            self.session.last_record_at = at
        if record_id not in self._seen and (handler := self._handlers.get(type(record))):
            self._seen.add(record_id)
            handler(record, record_id, self._not_before_prompt(record, at))

    def flush(self) -> None:
        db, session, messages = self._db, self.session, self._messages.values()
        if messages:
            starts = [message.created_at for message in messages]
            ends = [message.completed_at for message in messages]
            if self._has_saved_messages:
                starts, ends = [*starts, session.started_at], [*ends, session.ended_at]
            session.started_at, session.ended_at = min(starts), max(ends)
            self._has_saved_messages = True
        session.ended_at = max([session.ended_at, *(c.ended_at or 0 for c in self._calls.values())])
        session.last_record_at = max(session.last_record_at, session.ended_at)
        SessionRow.save(db, [session])
        MessageRow.save(db, messages)
        CallRow.save(db, self._calls.values())
        PartRow.save(db, self._parts)
        ChangeRow.save(db, self._changes.values())
        self._messages, self._calls, self._parts, self._changes = {}, {}, [], {}
        self._has_rows = True

    def _recall(self) -> None:
        own = (self.session.id,)
        ids = self._db.execute(
            "SELECT coalesce(record_id, substr(tool_call_id, length(?1) + 2)) FROM part"
            " WHERE session_id = ?1"
            " UNION ALL SELECT record_id FROM file_change WHERE session_id = ?1"
            " UNION ALL SELECT record_id FROM echoed_change WHERE session_id = ?1",
            own,
        )
        self._seen = {row[0] for row in ids}
        self._last, self._last_prompt = self._last_message(None), self._last_message("user")

    def _last_message(self, actor: str | None) -> MessageRow | None:
        last = self._db.execute(
            "SELECT id FROM message WHERE session_id = ? AND actor = coalesce(?, actor)"
            " ORDER BY seq DESC LIMIT 1",
            (self.session.id, actor),
        ).fetchone()
        return MessageRow.load(self._db, last[0]) if last else None

    def _not_before_prompt(self, record: Record, at: int) -> int:
        prompt = self._last_prompt
        if not prompt or at >= prompt.created_at or isinstance(record, _UNORDERED):
            return at
        # A prompt can be typed in the middle of a response, whose later blocks then follow it.
        key = getattr(record, "message", None)
        begun = key and (self._messages.get(key) or MessageRow.load(self._db, self._prefix + key))
        return at if begun and begun.seq < prompt.seq else prompt.created_at

    def _message(self, key: str, actor: str, at: int) -> MessageRow:
        message = self._messages.get(key)
        if message is None:
            message_id = self._prefix + key
            message = MessageRow.load(self._db, message_id) if self._has_rows else None
            if message is None:
                seq, session = self._last.seq + 1 if self._last else 0, self.session
                message = MessageRow(
                    message_id, session.id, seq, actor, actor, at, at, session.agent
                )
                self._last = message
                self._last_prompt = message if actor == "user" else self._last_prompt
            self._messages[key] = message
        if at > message.completed_at:
            message.completed_at = at
        elif at < message.created_at:
            message.created_at = at
        return message

    def _part(
        self, message: MessageRow, kind: str, at: int, text: str, call: str | None, key: str | None
    ) -> None:
        self._parts.append(
            PartRow(
                message.id,
                message.session_id,
                message.parts,
                kind,
                at,
                call,
                key,
                text,
                spaced(text),
            )
        )
        message.parts += 1

    def _reply(self, record: AssistantMsg | Reasoning, record_id: str, at: int) -> None:
        message = self._message(record.message or record_id, "assistant", at)
        message.git_branch = record.branch or message.git_branch
        message.agent = record.agent_name or message.agent
        if record.content:
            kind = "reasoning" if type(record) is Reasoning else "text"
            self._part(message, kind, at, record.content, None, record_id)

    def _input(self, record: UserMsg | HarnessMsg, record_id: str, at: int) -> None:
        is_prompt = isinstance(record, UserMsg)
        message = self._message(record.message or record_id, "user" if is_prompt else "harness", at)
        message.git_branch = record.branch or message.git_branch
        message.agent = record.agent_name or message.agent
        if isinstance(record, HarnessMsg) and message.actor == "harness":
            message.kind, message.source_role = record.kind, record.role or "user"
        if record.content:
            kind = "compaction" if message.kind == "compaction" else "text"
            self._part(message, kind, at, record.content, None, record_id)
            if is_prompt and not self.session.title:
                self.session.title = title_from_prompt(record.content)
                self.session.title_source = "prompt"
        if command := record.command:
            self._db.execute(
                "INSERT OR IGNORE INTO session_command VALUES (?, ?, ?, ?, ?, ?)",
                (self.session.id, message.id, at, command.name, command.source, command.has_file),
            )

    def _request(self, record: Request, record_id: str, at: int) -> None:
        message = self._message(record.message, "assistant", at)
        if record.purpose:
            message.actor, message.source_role, message.kind = (
                "harness",
                "assistant",
                record.purpose,
            )
        message.model = record.model or message.model
        message.git_branch = record.branch or message.git_branch
        message.agent = record.agent_name or message.agent
        if record.started and message.requested_at is None:
            was_moved = at != to_ms(record.t)
            message.requested_at = at if was_moved else min(to_ms(record.started), at)
        if record.ended:
            took = to_ms(record.ended) - to_ms(record.t)
            message.completed_at = max(message.completed_at, at + took)
        known = (message.tokens_output or 0) + (message.tokens_reasoning or 0)
        if (record.tokens_output or 0) + (record.tokens_reasoning or 0) >= known:
            message.tokens_input = record.tokens_input
            message.tokens_output = record.tokens_output
            message.tokens_reasoning = record.tokens_reasoning
            message.tokens_cache_read = record.tokens_cache_read
            message.tokens_cache_write = record.tokens_cache_write
            message.tokens_cache_write_1h = record.tokens_cache_write_1h
            message.reported_cost, message.web_searches = record.cost, record.web_searches
            message.service_tier = record.service_tier
            message.output_is_partial = record.output_is_partial

    def _call(self, record: ToolCall, record_id: str, at: int) -> None:
        key, last = record.message, self._last
        if key is None:
            # In a log that does not say, a call belongs to the reply before it.
            follows_reply = last and last.actor == "assistant"
            key = last.id.removeprefix(self._prefix) if last and follows_reply else record_id
        message = self._message(key, "assistant", at)
        call = self._calls[record_id] = CallRow(
            self._prefix + record_id,
            message.session_id,
            message.id,
            record.tool,
            record.bare_name or record.tool,
            record.server,
            record.family or ("edit" if record.op else "other"),
            record.file,
            None if record.input is None else _encode(within_depth(record.input)).decode(),
            at,
        )
        self._part(message, "tool_call", at, call_text(record), call.id, None)
        # The simplest logs have neither ids nor statuses, and hold only finished calls.
        if record.status or not record.id:
            self._outcome(call, record_id, record)
        if record.op and record.file:
            self._own_change(record, record_id, call)

    def _late_result(self, record: ToolResult, record_id: str, at: int) -> None:
        call = self._calls.get(record.call) or CallRow.load(self._db, self._prefix + record.call)
        if call:
            self._calls[record.call] = call
        self._outcome(call, record.call, record)

    def _outcome(self, call: CallRow | None, key: str, record: ToolCall | ToolResult) -> None:
        ended = to_ms(record.ended) if record.ended else None
        if call and ended:
            ended = _end_of(call, record, ended)
        if call:
            call.status, call.ended_at = record.status or "completed", ended
            call.exit_code, call.logged_cause = record.exit_code, record.cause
            call.result_chars, call.child_session_id = record.result_chars, record.child
            call.reported_sessions = _encode(record.sessions).decode() if record.sessions else None
        if record.result is not None:
            at = ended or max(to_ms(record.t), call.started_at if call else 0)
            message = self._message(f"{key}:result", "tool", at)
            if not message.parts:
                call_id = self._prefix + key
                self._part(message, "tool_result", at, record.result, call_id, f"{key}:output")

    def _own_change(self, record: ToolCall, record_id: str, call: CallRow) -> None:
        assert record.file and record.op
        key = change_id(record_id, record.file)
        if key not in self._seen:
            self._seen.add(key)
            self._changes[call.id, record.file] = ChangeRow(
                call.session_id,
                call.id,
                key,
                call.ended_at or call.started_at,
                record.file,
                record.op,
                *_line_counts(record),
                None,
                "tool",
                record.diff,
            )

    def _change(self, record: FileChange, record_id: str, at: int) -> None:
        call_id = self._prefix + record.call if record.call else None
        key: object = (call_id, record.file) if call_id else record_id
        if call_id and self._has_rows:
            # A later record may know the lines that the first did not.
            self._db.execute(
                "DELETE FROM file_change WHERE session_id = ? AND tool_call_id = ? AND path = ?"
                " AND lines_added IS NULL",
                (self.session.id, call_id, record.file),
            )
        if key in self._changes and self._changes[key].lines_added is not None:
            key = record_id
        self._changes[key] = ChangeRow(
            self.session.id,
            call_id,
            record_id,
            at,
            record.file,
            record.op,
            *_line_counts(record),
            record.moved_from,
            record.via or "tool",
            record.diff,
            record.fingerprints,
        )

    def _event(self, record: Event, record_id: str, at: int) -> None:
        data = {**record.data, "raw": record.raw} if record.raw else dict(record.data)
        for name in ("messageId", "toolCallId"):
            if isinstance(data.get(name), str):
                data[name] = self._prefix + data[name]
        self._db.execute(
            "INSERT OR IGNORE INTO event VALUES (?, ?, ?, ?, ?)",
            (
                self._prefix + record_id,
                self.session.id,
                record.kind,
                at,
                _encode(within_depth(data)).decode(),
            ),
        )

    def _title(self, record: Title, record_id: str, at: int) -> None:
        if record.content and (record.custom or self.session.title_source != "custom"):
            self.session.title = record.content
            self.session.title_source = "custom" if record.custom else "generated"


def _end_of(call: CallRow, record: ToolCall | ToolResult, ended: int) -> int | None:
    if isinstance(record, ToolCall):
        # A call whose start was moved up to its prompt still takes as long.
        ended += call.started_at - to_ms(record.t)
    return max(ended, call.started_at) if ended >= call.started_at - _JITTER_MS else None


def _line_counts(change: ToolCall | FileChange) -> tuple[int | None, int | None, int | None]:
    """Return lines added, removed and their balance. The simplest logs give only the balance."""
    added, removed, delta = change.lines_added, change.lines_removed, change.lines_delta
    if added is not None and removed is not None:
        return added, removed, added - removed
    if not delta:
        return None, None, None
    return max(delta, 0), max(-delta, 0), delta
