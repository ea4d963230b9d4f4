"""Turning one session's records into rows. Adding a record twice changes nothing.

A clock that is set back must not put an answer before its question. So nothing that follows a
prompt in the log begins earlier than that prompt, and an end before its own start is left blank.
"""

from __future__ import annotations

import posixpath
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
    SessionStart,
    Title,
    ToolCall,
    ToolResult,
    UserMsg,
)
from agentlog_format.ids import change_id, native_id
from agentlog_format.jsonl import within_depth
from agentlog_format.times import to_ms
from agentlog_query.model.rows import (
    CallRow,
    ChangeRow,
    CommandRow,
    CopiedHistoryRow,
    EventRow,
    FileFolderRow,
    MessageRow,
    PartRow,
    Row,
    RowT,
    SessionRow,
)
from agentlog_query.model.texts import call_text, title_from_prompt
from agentlog_query.model.words import spaced

_encode = msgspec.json.Encoder().encode
# Some clients stamp a quick call's start a moment after its end.
_JITTER_MS = 1000
# These may be logged after a later prompt, so their time is never taken for a wrong clock.
_UNORDERED = (Event, FileChange, ToolResult)


def new_session(header: SessionStart) -> SessionRow:
    """Return a session's row as its header describes it. The header must have the full id."""
    session_id, parent, call = str(header.session_id), header.parent, header.parent_call
    session = SessionRow(
        id=session_id,
        harness=header.agent,
        source_id=native_id(session_id),
        short_id=header.session,
        root_session_id=session_id,
        is_scripted=header.scripted,
        project_dir=header.cwd,
        repo_root=header.root or header.cwd,
        worktree=header.worktree,
        remote=header.remote,
        root_commit=header.root_commit,
        # A store may know better, from the checkouts and ties of its machine.
        project=(header.remote or "").lower() or header.root_commit or header.root or header.cwd,
        user=header.user.lower() if header.user else None,
        user_name=header.user_name or None,
        machine=header.machine,
        start_commit=header.commit,
        agent=header.agent_name,
        client_version=header.version,
        spawned_by_session_id=parent,
        spawned_by_tool_call_id=f"{parent}/{call}" if parent and call else None,
        started_at=to_ms(header.t),
        ended_at=to_ms(header.t),
    )
    session.origin = origin_of(session)
    return session


def origin_of(session: SessionRow, *, was_launched: bool = False) -> str:
    """Return how a session began. `was_launched` says that another session's call started it."""
    if session.spawned_by_session_id is not None:
        return "subagent"
    return "scripted" if session.is_scripted or was_launched else "interactive"


class SavedRows:
    """The rows that a session has so far: none, unless a store overrides these methods."""

    def record_ids(self) -> set[str]:
        """Return the ids of the records that have a part or a file change."""
        return set()

    def last_message(self, actor: str | None = None) -> MessageRow | None:
        return None

    def find(self, row_type: type[RowT], row_id: str) -> RowT | None:
        return None


class SessionBuilder:
    """Adds records to a session. It holds only the rows that changed since `take_rows`.

    `in_checkout` turns the folder of a logged path into the folder that rows give.
    """

    def __init__(
        self, session: SessionRow, saved: SavedRows, in_checkout: Callable[[str], str] = str
    ) -> None:
        self._session, self._saved, self._in_checkout = session, saved, in_checkout
        self._folders: dict[str, str] = {}
        self._prefix = session.id + "/"
        self._messages: dict[str, MessageRow] = {}
        self._calls: dict[str, CallRow] = {}
        self._changes: dict[object, ChangeRow] = {}
        self._commands: dict[str, CommandRow] = {}
        self._parts: list[PartRow] = []
        self._events: list[EventRow] = []
        self._origins: set[str] = set()
        self._seen = saved.record_ids()
        self._last_message, self._last_prompt = saved.last_message(), saved.last_message("user")
        self._has_saved_messages = self._last_message is not None
        # The milliseconds added to each time in the current record, so it follows its prompt.
        self._shift = 0

    def add(self, record: Record, record_id: str, *, is_counted_elsewhere: bool = False) -> None:
        """Add a record. A copy that is counted elsewhere only marks the session as a fork."""
        session, at = self._session, to_ms(record.t)
        # A fork can open with a title of its own, before the history that it copied.
        if session.opening is None and record.id and type(record) not in (SessionStart, Title):
            session.opening = f"{session.harness}:{record_id}@{at}"
        if record.origin:
            self._origins.add(record.origin)
        if is_counted_elsewhere:
            return
        if at > session.last_record_at:
            session.last_record_at = at
        if record_id not in self._seen and (handler := _HANDLERS.get(type(record))):
            self._seen.add(record_id)
            self._shift = self._shift_to_prompt(record, at)
            handler(self, record, record_id, at + self._shift)

    def take_rows(self) -> list[Row]:
        """Return the new and changed rows. Save them before adding more records."""
        session, messages, calls = self._session, self._messages.values(), self._calls.values()
        if messages:
            starts = [message.created_at for message in messages]
            ends = [message.completed_at for message in messages]
            if self._has_saved_messages:
                starts, ends = [*starts, session.started_at], [*ends, session.ended_at]
            session.started_at, session.ended_at = min(starts), max(ends)
            self._has_saved_messages = True
        session.ended_at = max([session.ended_at, *(call.ended_at or 0 for call in calls)])
        session.last_record_at = max(session.last_record_at, session.ended_at)
        rows = [session, *messages, *calls, *self._changes.values(), *self._commands.values()]
        rows += (*self._parts, *self._events)
        rows += (CopiedHistoryRow(session.id, origin) for origin in self._origins)
        rows += (FileFolderRow(session.id, *pair) for pair in self._folders.items())
        self._messages, self._calls, self._changes, self._commands = {}, {}, {}, {}
        self._parts, self._events, self._origins = [], [], set()
        return rows

    def _path(self, logged: str) -> str:
        folder, name = posixpath.split(logged)
        if folder not in self._folders:
            self._folders[folder] = self._in_checkout(folder)
        mapped = self._folders[folder]
        return logged if mapped == folder else posixpath.join(mapped, name)

    def _find_saved(self, row_type: type[RowT], key: str) -> RowT | None:
        return self._saved.find(row_type, self._prefix + key) if self._has_saved_messages else None

    def _shift_to_prompt(self, record: Record, at: int) -> int:
        prompt = self._last_prompt
        if not prompt or at >= prompt.created_at or isinstance(record, _UNORDERED):
            return 0
        # A prompt can be typed in the middle of a response, whose later blocks then follow it.
        key = getattr(record, "message", None)
        begun = key and (self._messages.get(key) or self._find_saved(MessageRow, key))
        return 0 if begun and begun.seq < prompt.seq else prompt.created_at - at

    def _message(self, key: str, actor: str, at: int) -> MessageRow:
        """Find or create the message with this key, and extend its time span to include `at`."""
        message = self._messages.get(key) or self._find_saved(MessageRow, key)
        if message is None:
            seq, session = self._last_message.seq + 1 if self._last_message else 0, self._session
            message = self._last_message = MessageRow(
                self._prefix + key, session.id, seq, actor, actor, at, at, agent=session.agent
            )
            if actor == "user":
                self._last_prompt = message
        self._messages[key] = message
        if at > message.completed_at:
            message.completed_at = at
        elif at < message.created_at:
            message.created_at = at
        return message

    def _add_part(
        self, message: MessageRow, kind: str, at: int, text: str, call: str | None, key: str | None
    ) -> None:
        row = PartRow(message.id, message.session_id, message.parts, kind, at, call, key, text)
        row.spaced_text = spaced(text)
        self._parts.append(row)
        message.parts += 1

    def _add_reply(self, record: AssistantMsg | Reasoning, record_id: str, at: int) -> None:
        message = self._message(record.message or record_id, "assistant", at)
        _set_branch_and_persona(message, record)
        if record.content:
            kind = "reasoning" if type(record) is Reasoning else "text"
            self._add_part(message, kind, at, record.content, None, record_id)

    def _add_input(self, record: UserMsg | HarnessMsg, record_id: str, at: int) -> None:
        is_prompt = isinstance(record, UserMsg)
        message = self._message(record.message or record_id, "user" if is_prompt else "harness", at)
        _set_branch_and_persona(message, record)
        if isinstance(record, HarnessMsg) and message.actor == "harness":
            message.kind, message.source_role = record.kind, record.role or "user"
        if record.content:
            kind = "compaction" if message.kind == "compaction" else "text"
            self._add_part(message, kind, at, record.content, None, record_id)
            if is_prompt and not self._session.title:
                self._session.title = title_from_prompt(record.content)
                self._session.title_source = "prompt"
        if (command := record.command) and message.id not in self._commands:
            self._commands[message.id] = CommandRow(
                message.session_id, message.id, at, command.name, command.source, command.has_file
            )

    def _add_request(self, record: Request, record_id: str, at: int) -> None:
        message = self._message(record.message, "assistant", at)
        if record.purpose:
            message.actor, message.source_role = "harness", "assistant"
            message.kind = record.purpose
        message.model = record.model or message.model
        _set_branch_and_persona(message, record)
        if record.started and message.requested_at is None:
            message.requested_at = at if self._shift else min(to_ms(record.started), at)
        if record.ended:
            message.completed_at = max(message.completed_at, to_ms(record.ended) + self._shift)
        # A response's usage can be logged several times. The highest output count is the final one.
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

    def _add_call(self, record: ToolCall, record_id: str, at: int) -> None:
        key, last = record.message, self._last_message
        if key is None:
            # If the log does not name its message, a call belongs to the reply before it.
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
            record.file and self._path(record.file),
            None if record.input is None else _encode(within_depth(record.input)).decode(),
            at,
        )
        self._add_part(message, "tool_call", at, call_text(record), call.id, None)
        # The simplest logs have neither ids nor statuses, and hold only finished calls.
        if record.status or not record.id:
            self._set_outcome(call, record_id, record)
        if record.op and record.file and change_id(record_id, record.file) not in self._seen:
            key = change_id(record_id, record.file)
            self._seen.add(key)
            at, lines = call.ended_at or call.started_at, _line_counts(record)
            path = self._path(record.file)
            self._changes[call.id, record.file] = ChangeRow(
                call.session_id, call.id, key, at, path, record.op, *lines, record.diff
            )

    def _add_late_result(self, record: ToolResult, record_id: str, at: int) -> None:
        call = self._calls.get(record.call) or self._find_saved(CallRow, record.call)
        self._set_outcome(call, record.call, record)

    def _set_outcome(self, call: CallRow | None, key: str, record: ToolCall | ToolResult) -> None:
        ended = to_ms(record.ended) + self._shift if record.ended else None
        if call:
            self._calls[key] = call
            if ended and ended < call.started_at:
                ended = call.started_at if call.started_at - ended <= _JITTER_MS else None
            call.status, call.ended_at = record.status or "completed", ended
            call.exit_code, call.logged_cause = record.exit_code, record.cause
            call.result_chars, call.child_session_id = record.result_chars, record.child
            call.result_is_excerpt = record.result_is_excerpt
            call.reported_sessions = _encode(record.sessions).decode() if record.sessions else None
        if record.result is not None:
            at = ended or max(to_ms(record.t), call.started_at if call else 0)
            message = self._message(f"{key}:result", "tool", at)
            if not message.parts:
                call_id = self._prefix + key
                self._add_part(message, "tool_result", at, record.result, call_id, f"{key}:output")

    def _add_change(self, record: FileChange, record_id: str, at: int) -> None:
        call_id = self._prefix + record.call if record.call else None
        key: object = (call_id, record.file) if call_id else record_id
        # A later record may know the lines that the first did not, and then takes its place.
        if key in self._changes and self._changes[key].lines_added is not None:
            key = record_id
        self._changes[key] = ChangeRow(
            self._session.id,
            call_id,
            record_id,
            at,
            self._path(record.file),
            record.op,
            *_line_counts(record),
            record.diff,
            record.via or "tool",
            record.moved_from and self._path(record.moved_from),
            record.fingerprints,
        )

    def _add_event(self, record: Event, record_id: str, at: int) -> None:
        data = {**record.data, "raw": record.raw} if record.raw else dict(record.data)
        for name in ("messageId", "toolCallId"):
            if isinstance(data.get(name), str):
                data[name] = self._prefix + data[name]
        if record.kind == "changes-unknown" and isinstance(data.get("files"), list):
            data["files"] = [self._path(f) if isinstance(f, str) else f for f in data["files"]]
        data_json = _encode(within_depth(data)).decode()
        event = EventRow(self._prefix + record_id, self._session.id, record.kind, at, data_json)
        self._events.append(event)

    def _add_title(self, record: Title, record_id: str, at: int) -> None:
        if record.content and (record.custom or self._session.title_source != "custom"):
            self._session.title = record.content
            self._session.title_source = "custom" if record.custom else "generated"


_HANDLERS: dict[type, Callable[[SessionBuilder, Any, str, int], None]] = {
    Request: SessionBuilder._add_request,
    ToolCall: SessionBuilder._add_call,
    AssistantMsg: SessionBuilder._add_reply,
    Reasoning: SessionBuilder._add_reply,
    UserMsg: SessionBuilder._add_input,
    HarnessMsg: SessionBuilder._add_input,
    ToolResult: SessionBuilder._add_late_result,
    FileChange: SessionBuilder._add_change,
    Event: SessionBuilder._add_event,
    Title: SessionBuilder._add_title,
}


def _set_branch_and_persona(
    message: MessageRow, record: AssistantMsg | Reasoning | UserMsg | HarnessMsg | Request
) -> None:
    message.git_branch = record.branch or message.git_branch
    message.agent = record.agent_name or message.agent


def _line_counts(change: ToolCall | FileChange) -> tuple[int | None, int | None, int | None]:
    """Return lines added, lines removed and the difference. Simple logs give only the last."""
    added, removed, delta = change.lines_added, change.lines_removed, change.lines_delta
    if added is not None and removed is not None:
        return added, removed, added - removed
    if not delta:
        return None, None, None
    return max(delta, 0), max(-delta, 0), delta
