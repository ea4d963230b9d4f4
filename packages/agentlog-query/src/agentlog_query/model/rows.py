"""The rows that come from one session. Each field is a column of `TABLE`; see `sqlite.schema`."""

from __future__ import annotations

from typing import ClassVar, TypeVar

import msgspec

from agentlog_query.model import RULES_VERSION


class Row(msgspec.Struct, gc=False):
    TABLE: ClassVar[str]


RowT = TypeVar("RowT", bound=Row)


class SessionRow(Row):
    TABLE = "session"

    id: str
    harness: str
    source_id: str
    short_id: str
    root_session_id: str
    origin: str = "interactive"
    is_scripted: int = 0
    project_dir: str | None = None
    repo_root: str | None = None
    worktree: str | None = None
    remote: str | None = None
    title: str | None = None
    title_source: str | None = None
    agent: str | None = None
    client_version: str | None = None
    spawned_by_session_id: str | None = None
    spawned_by_tool_call_id: str | None = None
    started_at: int = 0
    ended_at: int = 0
    last_record_at: int = 0
    opening: str | None = None
    is_received: int = 0
    user: str | None = None
    user_name: str | None = None
    machine: str | None = None
    start_commit: str | None = None
    project: str | None = None
    root_commit: str | None = None
    received_in: str | None = None


class MessageRow(Row):
    TABLE = "message"

    id: str
    session_id: str
    seq: int
    actor: str
    source_role: str
    created_at: int
    completed_at: int
    kind: str | None = None
    agent: str | None = None
    parts: int = 0
    requested_at: int | None = None
    model: str | None = None
    git_branch: str | None = None
    tokens_input: int | None = None
    tokens_output: int | None = None
    tokens_reasoning: int | None = None
    tokens_cache_read: int | None = None
    tokens_cache_write: int | None = None
    tokens_cache_write_1h: int | None = None
    reported_cost: float | None = None
    service_tier: str | None = None
    web_searches: int | None = None
    output_is_partial: int | None = None


class CallRow(Row):
    TABLE = "tool_call"

    id: str
    session_id: str
    message_id: str
    name: str
    bare_name: str
    server: str | None
    family: str
    file: str | None
    input_json: str | None
    started_at: int
    status: str = "pending"
    ended_at: int | None = None
    exit_code: int | None = None
    logged_cause: str | None = None
    result_chars: int | None = None
    result_is_excerpt: bool = False
    reported_sessions: str | None = None
    child_session_id: str | None = None


class PartRow(Row):
    TABLE = "part"

    message_id: str
    session_id: str
    idx: int
    kind: str
    at: int
    tool_call_id: str | None
    record_id: str | None
    text: str
    spaced_text: str | None = None


class ChangeRow(Row):
    TABLE = "file_change"

    session_id: str
    tool_call_id: str | None
    record_id: str
    at: int
    path: str
    op: str
    lines_added: int | None
    lines_removed: int | None
    lines_delta: int | None
    diff: str | None
    via: str = "tool"
    moved_from: str | None = None
    fingerprints: str | None = None


class EventRow(Row):
    TABLE = "event"

    id: str
    session_id: str
    kind: str
    at: int
    data_json: str


class CommandRow(Row):
    TABLE = "session_command"

    session_id: str
    message_id: str
    at: int
    command: str
    source: str
    has_file: int


class FileFolderRow(Row):
    TABLE = "file_folder"

    session_id: str
    logged: str
    folder: str


class CopiedHistoryRow(Row):
    TABLE = "copied_history"

    session_id: str
    origin_id: str


class TurnRow(Row):
    TABLE = "turn"

    session_id: str
    message_id: str
    seq: int
    is_prompt: int
    requests: int
    tool_calls: int
    started_at: int
    ended_at: int
    model_ms: int
    tool_ms: int
    idle_ms: int
    human_wait_ms: int


class LabelRow(Row, order=True):
    TABLE = "label"

    record_type: str
    record_id: str
    name: str
    value: str
    # The record's own time, so that a rebuild gives the same rows.
    labelled_at: int
    labeller: str = "rules"
    version: int = RULES_VERSION


class LaunchRow(Row):
    TABLE = "launch"

    session_id: str
    tool_call_id: str
    started_at: int
    until: int
    named_session_id: str | None
