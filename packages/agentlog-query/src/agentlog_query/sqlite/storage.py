"""How much is logged."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.sqlite.sql_parts import repository_condition
from agentlog_query.warehouse import Warehouse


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


def storage_stats(warehouse: Warehouse, root: str | None = None) -> Stats:
    """Return the counts and sizes for one repository, or for everything."""
    where = repository_condition(root)
    chosen = f"session_id IN (SELECT s.id FROM session s WHERE {where.text})"
    db, parameters = warehouse.db, where.parameters
    by_agent = dict(
        db.execute(
            f"SELECT harness, count(*) FROM session s WHERE root_session_id = id AND {where.text}"
            " GROUP BY harness ORDER BY count(*) DESC",
            parameters,
        )
    )
    total, first, last = db.execute(
        f"SELECT count(*), min(started_at), max(ended_at) FROM session s WHERE {where.text}",
        parameters,
    ).fetchone()
    messages, calls, changes, unknown = (
        warehouse.value(f"SELECT count(*) FROM {rows} {chosen}", parameters)
        for rows in (
            "message WHERE",
            "tool_call WHERE",
            "file_change WHERE",
            "event WHERE kind = 'unknown' AND",
        )
    )
    files, ignored, size, damaged, later = db.execute(
        "SELECT count(*), total(role = 'ignored'), total(size), total(damaged_lines),"
        " total(unknown_records) FROM log_file"
        f" WHERE ? ISNULL OR repo_root = ? OR {chosen}",
        (root, root, *parameters),
    ).fetchone()
    return Stats(
        sessions=sum(by_agent.values()),
        subagents=total - sum(by_agent.values()),
        first_at=first,
        last_at=last,
        messages=messages,
        tool_calls=calls,
        file_changes=changes,
        unknown_records=unknown + int(later),
        log_files=files,
        ignored_logs=int(ignored),
        log_bytes=int(size),
        damaged_lines=int(damaged),
        warehouse_bytes=warehouse.path.stat().st_size,
        sessions_by_agent=by_agent,
    )
