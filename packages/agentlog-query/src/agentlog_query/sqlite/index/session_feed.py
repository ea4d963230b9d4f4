"""Passing a session's records to its builder, without those that were removed or are copies."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from agentlog_format import SessionStart, Title
from agentlog_format.ids import native_id
from agentlog_format.times import to_ms
from agentlog_query.model.rows import SessionRow
from agentlog_query.model.session_builder import SessionBuilder
from agentlog_query.sqlite.index.log_reading import Entry
from agentlog_writer.home import Home
from agentlog_writer.home.removals import Removal, find_removal

# The ids and times of the records that sessions of one family of forks already have.
Taken = set[tuple[str, int]]


class SessionFeed:
    def __init__(
        self, home: Home, db: sqlite3.Connection, session: SessionRow, *, is_new: bool
    ) -> None:
        self._home = home
        self._db, self._session = db, session
        self._builder = SessionBuilder(db, session, is_new=is_new)
        self._removal = find_removal(home, session.id)
        self._origin_removals: dict[str, Removal | None] = {}

    def add_all(self, entries: Iterable[Entry], taken: Taken | None, flush_bytes: int) -> bool:
        """Write the rows of these records, and tell whether any was not barred by a removal.

        Rows are written after every `flush_bytes` of log, which bounds their memory.
        """
        session, builder, removal = self._session, self._builder, self._removal
        has_records, unflushed = False, 0
        for record, record_id, size in entries:
            at = to_ms(record.t)
            if removal and removal.bars(at):
                continue
            if unflushed > flush_bytes:
                builder.flush()
                unflushed = 0
            has_records, unflushed = True, unflushed + size
            # A fork can open with a title of its own, before the history that it copied.
            if session.opening is None and record.id and type(record) not in (SessionStart, Title):
                session.opening = f"{session.harness}:{record_id}@{at}"
            if record.origin and self._is_removed_copy(record.origin, at):
                continue
            if taken is not None and record.id:
                if (record_id, at) in taken:
                    continue
                taken.add((record_id, at))
            builder.add(record, record_id, at)
        if has_records:
            builder.flush()
        return has_records

    def _is_removed_copy(self, origin: str, at: int) -> bool:
        if origin not in self._origin_removals:
            self._origin_removals[origin] = find_removal(self._home, origin)
            self._db.execute(
                "INSERT OR IGNORE INTO copied_history VALUES (?, ?)", (self._session.id, origin)
            )
        removal = self._origin_removals[origin]
        return bool(removal and removal.bars(at))


def new_session(header: SessionStart, repo_root: str | None, *, is_received: bool) -> SessionRow:
    session_id, parent, call = str(header.session_id), header.parent, header.parent_call
    return SessionRow(
        id=session_id,
        harness=header.agent,
        source_id=native_id(session_id),
        short_id=header.session,
        root_session_id=session_id,
        is_scripted=header.scripted,
        project_dir=header.cwd,
        repo_root=repo_root,
        worktree=header.worktree,
        remote=header.remote,
        agent=header.agent_name,
        client_version=header.version,
        spawned_by_session_id=parent,
        spawned_by_tool_call_id=f"{parent}/{call}" if parent and call else None,
        started_at=to_ms(header.t),
        ended_at=to_ms(header.t),
        is_received=is_received,
    )
