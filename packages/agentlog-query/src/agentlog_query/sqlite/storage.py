"""How much is logged."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.sql_parts import in_repository


class Stats(NamedTuple):
    """`sessions` leaves out subagents; the other counts include what they did."""

    sessions: int
    subagents: int
    first_at: int | None
    last_at: int | None
    messages: int
    tool_calls: int
    file_changes: int
    unknown_records: int
    log_files: int
    ignored_logs: int
    log_bytes: int
    damaged_lines: int
    warehouse_bytes: int
    sessions_by_agent: dict[str, int]


_SESSIONS = f"session s WHERE (?1 ISNULL OR {in_repository('?1')})"
_BY_AGENT = f"""
    SELECT harness, count(*) FROM {_SESSIONS} AND root_session_id = id GROUP BY 1 ORDER BY 2 DESC
"""
# In the order of `Stats`.
_COUNTS = f"""
    WITH chosen AS (SELECT id FROM {_SESSIONS})
    SELECT * FROM (
        SELECT ifnull(sum(root_session_id = id), 0), ifnull(sum(root_session_id != id), 0),
            min(started_at), max(ended_at) FROM {_SESSIONS}
    ), (
        SELECT (SELECT count(*) FROM message WHERE session_id IN chosen),
            (SELECT count(*) FROM tool_call WHERE session_id IN chosen),
            (SELECT count(*) FROM file_change WHERE session_id IN chosen),
            (SELECT count(*) FROM event WHERE kind = 'unknown' AND session_id IN chosen)
                + ifnull(sum(unknown_records), 0),
            count(*), ifnull(sum(role = 'ignored'), 0), ifnull(sum(size), 0),
            ifnull(sum(damaged_lines), 0)
        FROM log_file WHERE ?1 ISNULL OR repo_root = ?1 OR session_id IN chosen
    )
"""


def storage_stats(warehouse: Database, root: str | None = None) -> Stats:
    """Return the counts and sizes for one repository, or for everything."""
    counts = warehouse.db.execute(_COUNTS, (root,)).fetchone()
    by_agent = dict(warehouse.db.execute(_BY_AGENT, (root,)))
    return Stats._make((*counts, warehouse.path.stat().st_size, by_agent))
