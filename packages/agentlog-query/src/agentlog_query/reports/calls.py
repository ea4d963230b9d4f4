"""The calls behind a report's numbers: failed, slow, or repeated in a loop."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.reports.expressions import FAILURE_CAUSE, SLOW_CALLS
from agentlog_query.scoping.relations import scoped
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.shared_queries import SAME_INPUT, retry_loops
from agentlog_query.sqlite.sql_parts import Sql, all_of, limit_clause
from agentlog_query.warehouse import Warehouse


class CallFilter(NamedTuple):
    """Every field that is set must hold. `problem` leaves out refusals and real results."""

    failed: bool = False
    problem: bool = False
    loop: bool = False
    slow: bool = False
    # As the reports show it: a cause, a shell call's `failure`, or `unknown`.
    cause: str | None = None
    tool: str | None = None
    purpose: str | None = None
    session: str | None = None


ANY_CALL = CallFilter()


class ListedCall(NamedTuple):
    call: str
    session: str
    short_id: str
    agent: str
    tool: str
    family: str
    subject: str | None
    status: str
    exit_code: int | None
    purpose: str | None
    cause: str | None
    recovery: str | None
    is_problem: int
    started_at: int
    duration_ms: int | None


def list_calls(
    warehouse: Warehouse,
    selection: Selection = EVERYTHING,
    wanted: CallFilter = ANY_CALL,
    limit: int = 0,
    offset: int = 0,
) -> Page[ListedCall]:
    """Return the selected sessions' calls within the selection's dates, newest first."""
    where = _condition(wanted)
    query = f"""{f"WITH {SLOW_CALLS}" if wanted.slow else ""}
        SELECT c.id, s.id, s.short_id, s.harness, name, family, subject, status, exit_code,
            purpose, CASE status WHEN 'error' THEN {FAILURE_CAUSE} END, recovery, is_problem,
            c.started_at, c.ended_at - c.started_at
        FROM calls c JOIN session s ON s.id = c.session_id WHERE {where.text}
        ORDER BY c.started_at DESC, c.id"""
    paged = Sql(query, where.parameters), limit_clause(limit, offset)
    rows = warehouse.db.execute(*scoped(warehouse, selection, *paged))
    return Page(map(ListedCall._make, rows), limit)


def _condition(wanted: CallFilter) -> Sql:
    loops = f"SELECT session_id, name, same_input FROM ({retry_loops('calls')})"
    conditions = (
        (wanted.failed, "status = 'error'"),
        (wanted.problem, "is_problem"),
        (wanted.loop, f"(c.session_id, name, {SAME_INPUT}) IN ({loops})"),
        (wanted.slow, "c.id IN (SELECT id FROM slow)"),
        (wanted.cause, f"status = 'error' AND {FAILURE_CAUSE} = ?"),
        (wanted.tool, "lower(?) IN (lower(name), lower(bare_name))"),
        (wanted.purpose, "purpose = ?"),
        (wanted.session, "c.session_id = ?"),
    )
    return all_of(
        [Sql(text, () if value is True else (value,)) for value, text in conditions if value]
    )
