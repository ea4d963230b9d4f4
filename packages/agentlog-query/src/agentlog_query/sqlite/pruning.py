"""Which sessions are old enough to prune."""

from __future__ import annotations

import os
from typing import NamedTuple

from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.sql_parts import Sql, all_of, repository_condition


class OldSession(NamedTuple):
    """A session that began before the cut-off. The last two facts cover its subagents too."""

    session: str
    short_id: str
    started_at: int
    log: str | None
    last_record_at: int
    log_bytes: int


def old_sessions(warehouse: Database, root: str | None, before: int) -> list[OldSession]:
    """Return the sessions that began before epoch ms `before`, oldest first.

    With `root`, they are those of that checkout, and those pulled into its project. The rest of
    the project is only read there.
    """
    where = all_of([repository_condition(root), Sql("s.started_at < ?", (before,))])
    rows = warehouse.db.execute(
        f"""SELECT CASE WHEN s.received_in != '' THEN ?1 ELSE s.repo_root END,
            s.id IN (SELECT session_id FROM log_file WHERE repo_root = ?1),
            s.id, s.short_id, s.started_at,
            (SELECT min(path) FROM log_file WHERE session_id = s.id),
            (SELECT max(last_record_at) FROM session WHERE root_session_id = s.id),
            (SELECT coalesce(sum(size), 0) FROM session o JOIN log_file ON session_id = o.id
                WHERE o.root_session_id = s.id)
        FROM session s WHERE s.root_session_id = s.id AND {where.text} ORDER BY s.started_at""",
        (root, *where.parameters),
    )
    # A clone may hold a committed log of a session that is another checkout's to prune.
    sessions = (
        OldSession._make(row)
        for owner, has_log_here, *row in rows
        if root in (None, owner) or (has_log_here and not os.path.isdir(owner or ""))
    )
    return [old._replace(log=old.log and old.log.rpartition("/")[2]) for old in sessions]
