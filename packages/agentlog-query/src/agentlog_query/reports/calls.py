"""The calls behind a report's numbers: failed, slow, or repeated in a loop."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.reports.expressions import FAILURE_CAUSE, SLOW_CALLS
from agentlog_query.scoping.relations import scoped
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.shared_queries import SAME_INPUT, retry_loops
from agentlog_query.sqlite.sql_parts import Sql, all_of, limit_clause
from agentlog_query.warehouse import Warehouse

_LOOPS = f"SELECT session_id, name, same_input FROM ({retry_loops('calls')})"
_ONLY = {
    "failed": "status = 'error'",
    "problem": "is_problem",
    "loop": f"(c.session_id, name, {SAME_INPUT}) IN ({_LOOPS})",
    "slow": f"c.id IN (WITH {SLOW_CALLS} SELECT id FROM slow)",
}
_MATCHING = {
    "cause": f"status = 'error' AND {FAILURE_CAUSE} = ?",
    "tool": "lower(?) IN (lower(name), lower(bare_name))",
    "purpose": "purpose = ?",
    "session": "c.session_id = ?",
}
_CALLS = f"""
    SELECT c.id, s.id, s.short_id, s.harness, name, family, subject, status, exit_code, purpose,
        CASE status WHEN 'error' THEN {FAILURE_CAUSE} END, recovery, is_problem, c.started_at,
        c.ended_at - c.started_at
    FROM calls c JOIN session s ON s.id = c.session_id WHERE {{}} ORDER BY c.started_at DESC, c.id
"""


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
    /,
    selection: Selection = EVERYTHING,
    limit: int = 0,
    offset: int = 0,
    *,
    only: str = "",
    **matching: str,
) -> Page[ListedCall]:
    """Return the selected sessions' calls within the selection's dates, newest first.

    `only` is failed, problem, loop or slow. A call must also match each `cause` (as reports show
    it), `tool`, `purpose` or `session` that is given and not empty.
    """
    conditions = [Sql(_MATCHING[name], (value,)) for name, value in matching.items() if value]
    if only in _ONLY:
        conditions.append(Sql(_ONLY[only]))
    query = all_of(conditions).inside(_CALLS)
    statement = scoped(warehouse, selection, query, limit_clause(limit, offset))
    return Page(map(ListedCall._make, warehouse.db.execute(*statement)), limit)
