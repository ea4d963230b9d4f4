"""Rows that are filled in over several records before they are written."""

import sqlite3
from collections.abc import Iterable
from typing import ClassVar, Optional, TypeVar

import msgspec
from msgspec.structs import astuple

R = TypeVar("R", bound="Row")


class Row(msgspec.Struct, gc=False):
    TABLE: ClassVar[str]

    @classmethod
    def load(cls: type[R], db: sqlite3.Connection, key: str) -> Optional[R]:
        """Return the row whose first column is `key`."""
        columns = cls.__struct_fields__
        query = f"SELECT {', '.join(columns)} FROM {cls.TABLE} WHERE {columns[0]} = ?"
        row = db.execute(query, (key,)).fetchone()
        return cls(*row) if row else None

    @classmethod
    def save(cls: type[R], db: sqlite3.Connection, rows: Iterable[R]) -> None:
        columns = cls.__struct_fields__
        db.executemany(
            f"INSERT OR REPLACE INTO {cls.TABLE} ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})",
            map(astuple, rows),
        )


class SessionRow(Row):
    TABLE: ClassVar[str] = "session"

    id: str
    harness: str
    source_id: str
    short_id: str
    root_session_id: str
    origin: str = "interactive"
    is_scripted: int = 0
    project_dir: Optional[str] = None
    repo_root: Optional[str] = None
    worktree: Optional[str] = None
    remote: Optional[str] = None
    title: Optional[str] = None
    title_source: Optional[str] = None
    agent: Optional[str] = None
    client_version: Optional[str] = None
    spawned_by_session_id: Optional[str] = None
    spawned_by_tool_call_id: Optional[str] = None
    started_at: int = 0
    ended_at: int = 0
    last_record_at: int = 0
    opening: Optional[str] = None
    is_received: int = 0


class MessageRow(Row):
    TABLE: ClassVar[str] = "message"

    id: str
    session_id: str
    seq: int
    actor: str
    source_role: str
    created_at: int
    completed_at: int
    agent: Optional[str] = None
    parts: int = 0
    kind: Optional[str] = None
    requested_at: Optional[int] = None
    model: Optional[str] = None
    git_branch: Optional[str] = None
    tokens_input: Optional[int] = None
    tokens_output: Optional[int] = None
    tokens_reasoning: Optional[int] = None
    tokens_cache_read: Optional[int] = None
    tokens_cache_write: Optional[int] = None
    tokens_cache_write_1h: Optional[int] = None
    reported_cost: Optional[float] = None
    service_tier: Optional[str] = None
    web_searches: Optional[int] = None
    output_is_partial: Optional[int] = None


class CallRow(Row):
    TABLE: ClassVar[str] = "tool_call"

    id: str
    session_id: str
    message_id: str
    name: str
    bare_name: str
    server: Optional[str]
    family: str
    file: Optional[str]
    input_json: Optional[str]
    started_at: int
    status: str = "pending"
    ended_at: Optional[int] = None
    exit_code: Optional[int] = None
    logged_cause: Optional[str] = None
    result_chars: Optional[int] = None
    reported_sessions: Optional[str] = None
    child_session_id: Optional[str] = None


class PartRow(Row):
    TABLE: ClassVar[str] = "part"

    message_id: str
    session_id: str
    idx: int
    kind: str
    at: int
    tool_call_id: Optional[str]
    record_id: Optional[str]
    text: str
    spaced_text: Optional[str]


class ChangeRow(Row):
    TABLE: ClassVar[str] = "file_change"

    session_id: str
    tool_call_id: Optional[str]
    record_id: str
    at: int
    path: str
    op: str
    lines_added: Optional[int]
    lines_removed: Optional[int]
    lines_delta: Optional[int]
    moved_from: Optional[str]
    via: str
    diff: Optional[str]
    fingerprints: Optional[str] = None


class LogFileRow(Row):
    TABLE: ClassVar[str] = "log_file"

    path: str
    session_id: str
    repo_root: Optional[str]
    size: int = 0
    modified_ns: int = 0
    indexed_bytes: int = 0
    checksum: int = 0
    damaged_lines: int = 0
    unknown_records: int = 0
    corrections: int = 0
    role: Optional[str] = None

    def forget_progress(self) -> None:
        """Have the log read again from its start."""
        self.indexed_bytes = self.checksum = 0
        self.damaged_lines = self.unknown_records = self.corrections = 0
