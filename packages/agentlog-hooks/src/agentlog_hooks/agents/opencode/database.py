"""OpenCode's SQLite file. It also holds credentials: only the tables named here are ever read."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agentlog_hooks.agents.opencode import rows
from agentlog_hooks.agents.opencode.rows import SessionStamp, StorageBackend, StoredSession
from agentlog_writer.errors import AgentlogError

LOG_SUFFIX = "-wal"

_BUSY_SECONDS = 5
# Releases add columns to the table of sessions, so any other may be missing.
_ESSENTIAL_COLUMNS = {"id", "directory", "time_created", "time_updated"}


@contextmanager
def open_database(path: str) -> Iterator[list[StorageBackend]]:
    """Yield a database's backends, 1.x first. Its errors become an AgentlogError."""
    # With no write-ahead log, nobody has the file open, and a reader would leave two files behind.
    mode = "mode=ro" if os.path.exists(path + LOG_SUFFIX) else "immutable=1"
    address = f"{Path(path).absolute().as_uri()}?{mode}"
    try:
        with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True)) as connection:
            connection.text_factory = lambda text: text.decode("utf-8", "replace")
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            layouts = [layout for layout in (_Tables, _TablesV2) if layout.SESSIONS in tables]
            if tables and not layouts:
                raise AgentlogError(
                    f"{path} has no table of sessions that we know; upgrade agentlog"
                )
            yield [layout(connection, path, tables) for layout in layouts]
    except sqlite3.Error as error:
        raise AgentlogError(f"cannot read {path} ({error}); check that the agent can") from None


class _Tables:
    """The tables of 1.x."""

    SESSIONS, MESSAGES, PARTS = "session", "message", "part"
    _HEADERS = "SELECT id, time_created, NULL FROM message WHERE session_id = ? ORDER BY 2, 1"
    _PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"

    def __init__(self, connection: sqlite3.Connection, path: str, tables: set[str]) -> None:
        self._execute, self._path, self._tables = connection.execute, path, tables
        present = {row[1] for row in self._execute(f"PRAGMA table_info({self.SESSIONS})")}
        self._columns = sorted(present.intersection(StoredSession._fields) | _ESSENTIAL_COLUMNS)

    def sessions(self, **wanted: str) -> list[StoredSession]:
        condition = " AND ".join(f"{column} = ?" for column in wanted)
        return self._sessions(condition or "1", *wanted.values())

    def sessions_with_message(self, session: StoredSession, created: int) -> list[StoredSession]:
        message = f"SELECT 1 FROM {self.MESSAGES} WHERE session_id = s.id AND time_created = ?"
        return self._sessions(f"project_id = ? AND EXISTS ({message})", session.project_id, created)

    def stamp(self, session: StoredSession) -> SessionStamp:
        files = self._path, self._path + LOG_SUFFIX
        if "event_sequence" in self._tables:
            query = "SELECT seq FROM event_sequence WHERE aggregate_id = ?"
            if sequence := self._execute(query, (session.id,)).fetchone():
                return SessionStamp(session, sequence, files)
        query = "SELECT count(*), max(time_updated) FROM {} WHERE session_id = ?"
        tables = (table for table in (self.MESSAGES, self.PARTS) if table in self._tables)
        counts = [self._execute(query.format(table), (session.id,)).fetchone() for table in tables]
        return SessionStamp(session, counts, files)

    def headers(self, session_id: str) -> list[rows.MessageHeader]:
        return rows.dated_headers(self._execute(self._HEADERS, (session_id,)), self)

    def content(self, session_id: str, message_id: str) -> tuple[bytes, list[bytes]] | None:
        # The message first: once that says it is complete, so are the parts read after it.
        query = f"SELECT CAST(data AS BLOB) FROM {self.MESSAGES} WHERE id = ?"
        if not (row := self._execute(query, (message_id,)).fetchone()):
            return None
        if self.PARTS not in self._tables:
            return row[0], []
        return row[0], [part for (part,) in self._execute(self._PARTS, (message_id,))]

    def _sessions(self, condition: str, *values: object) -> list[StoredSession]:
        query = f"SELECT {', '.join(self._columns)} FROM {self.SESSIONS} AS s WHERE {condition}"
        found = (dict(zip(self._columns, row)) for row in self._execute(query, values))
        return list(filter(None, map(rows.checked_session, found)))


class _TablesV2(_Tables):
    SESSIONS, MESSAGES, PARTS = "session_v2", "session_message", "session_part"
    _HEADERS = (
        "SELECT id, time_created, CAST(type AS TEXT) FROM session_message"
        " WHERE session_id = ? ORDER BY seq"
    )
    _PARTS = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
