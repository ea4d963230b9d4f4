"""The calls behind a report's numbers: failed, slow, or repeated in a loop."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.model.label_values import WAIT
from agentlog_query.reports.expressions import percentile, rank_columns
from agentlog_query.reports.scope import scoped
from agentlog_query.selection import EVERYTHING, Page, Selection, fetch_limit
from agentlog_query.sqlite.schema.labels import call_argument
from agentlog_query.sqlite.sql_parts import Sql, all_of
from agentlog_query.warehouse import Warehouse

WHY = "coalesce(cause, failure, 'unknown')"
# A model words a command's description anew each time.
_SAME_INPUT = (
    f"CASE family WHEN 'shell' THEN {call_argument('command')} ELSE coalesce(input_json, file) END"
)
# A refused call's time is its user's.
TIMED = "ended_at >= started_at AND coalesce(cause, '') != 'rejected'"

# A slow call takes over 30 s, and over ten times the median of at least 20 like it in all history.
SLOW_CALLS = f"""timed AS (
    SELECT id, name, coalesce(purpose, '') AS kind, ended_at - started_at AS duration_ms
    FROM labelled_call
    WHERE {TIMED} AND family NOT IN ('wait', 'question', 'subagent', 'dispatch')
        AND id NOT IN (SELECT tool_call_id FROM launch)
), medians AS (
    SELECT name, kind, {percentile("duration_ms", 50)} AS median_ms
    FROM (SELECT *, {rank_columns("duration_ms", "name, kind")} FROM timed)
    WHERE kind != '{WAIT}' AND samples >= 20 GROUP BY name, kind
), slow AS (
    SELECT id, duration_ms, median_ms FROM timed JOIN medians USING (name, kind)
    WHERE duration_ms > max(30000, 10 * median_ms)
)"""


def retry_loops(source: str) -> str:
    """Return a SELECT of the inputs that a session sent three times or more, failing twice."""
    # Few sessions fail twice alike, and only their inputs need to be compared.
    return f"""SELECT session_id, name, file, min(started_at) AS started_at,
                count(*) AS tries, sum(status = 'error') AS failed,
                {_SAME_INPUT} AS same_input
            FROM {source} WHERE same_input NOTNULL AND session_id IN (
                SELECT session_id FROM tool_call WHERE status = 'error'
                GROUP BY session_id, name, {_SAME_INPUT} HAVING count(*) >= 2)
            GROUP BY session_id, name, same_input HAVING tries >= 3 AND failed >= 2"""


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
            purpose, CASE status WHEN 'error' THEN {WHY} END, recovery, is_problem, c.started_at,
            c.ended_at - c.started_at
        FROM calls c JOIN session s ON s.id = c.session_id WHERE {where.text}
        ORDER BY c.started_at DESC, c.id LIMIT ? OFFSET ?"""
    rows = warehouse.db.execute(
        scoped(warehouse, query, selection), (*where.parameters, fetch_limit(limit), offset)
    )
    return Page(list(map(ListedCall._make, rows)), limit)


def _condition(wanted: CallFilter) -> Sql:
    loops = f"SELECT session_id, name, same_input FROM ({retry_loops('calls')})"
    conditions = (
        (wanted.failed, "status = 'error'"),
        (wanted.problem, "is_problem"),
        (wanted.loop, f"(c.session_id, name, {_SAME_INPUT}) IN ({loops})"),
        (wanted.slow, "c.id IN (SELECT id FROM slow)"),
        (wanted.cause, f"status = 'error' AND {WHY} = ?"),
        (wanted.tool, "lower(?) IN (lower(name), lower(bare_name))"),
        (wanted.purpose, "purpose = ?"),
        (wanted.session, "c.session_id = ?"),
    )
    return all_of(
        [Sql(text, () if value is True else (value,)) for value, text in conditions if value]
    )
