"""How much is logged."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.sql_parts import repository_condition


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


_BY_AGENT = "SELECT harness, count(*) {} AND root_session_id = id GROUP BY 1 ORDER BY 2 DESC"
_SPAN = "SELECT count(*), min(started_at), max(ended_at) {}"
_LOGS = """
    SELECT count(*), total(role = 'ignored'), total(size), total(damaged_lines),
        total(unknown_records)
    FROM log_file WHERE ? ISNULL OR repo_root = ? OR {}
"""


def storage_stats(warehouse: Database, root: str | None = None) -> Stats:
    """Return the counts and sizes for one repository, or for everything."""
    db, (where, parameters) = warehouse.db, repository_condition(root)
    sessions = f"FROM session s WHERE {where}"
    selected = f"session_id IN (SELECT s.id {sessions})"

    def count(table: str, condition: str = "1") -> int:
        query = f"SELECT count(*) FROM {table} WHERE {condition} AND {selected}"
        return int(warehouse.value(query, parameters))

    by_agent = dict(db.execute(_BY_AGENT.format(sessions), parameters))
    total, first, last = db.execute(_SPAN.format(sessions), parameters).fetchone()
    logs = db.execute(_LOGS.format(selected), (root, root, *parameters))
    files, ignored, size, damaged, unknown_in_logs = logs.fetchone()
    return Stats(
        sessions=sum(by_agent.values()),
        subagents=total - sum(by_agent.values()),
        first_at=first,
        last_at=last,
        messages=count("message"),
        tool_calls=count("tool_call"),
        file_changes=count("file_change"),
        unknown_records=count("event", "kind = 'unknown'") + int(unknown_in_logs),
        log_files=files,
        ignored_logs=int(ignored),
        log_bytes=int(size),
        damaged_lines=int(damaged),
        warehouse_bytes=warehouse.path.stat().st_size,
        sessions_by_agent=by_agent,
    )
