"""The rows behind the figures: calls, what reports count, labelled messages and their runs."""

from __future__ import annotations

from collections.abc import Mapping

from agentlog_query.reports.expressions import FAILURE_CAUSE, PURPOSE, RUN_MS, SLOW_CALLS, TIMED
from agentlog_query.reports.functions import add_functions
from agentlog_query.reports.report import Counted
from agentlog_query.scoping.relations import Listing, Rows, scoped_listing, scoped_rows
from agentlog_query.selection import EVERYTHING, Selection
from agentlog_query.sqlite.shared_queries import REACTIONS, SAME_INPUT, label_value, retry_loops
from agentlog_query.sqlite.sql_parts import Sql, all_of, join
from agentlog_query.warehouse import Warehouse

_LOOPS = f"SELECT session_id, name, same_input FROM ({retry_loops('calls')})"
_ONLY = {
    "failed": "status = 'error'",
    "problem": "is_problem",
    "timed": TIMED,
    "loop": f"(c.session_id, name, {SAME_INPUT}) IN ({_LOOPS})",
    "slow": f"c.id IN (WITH {SLOW_CALLS} SELECT id FROM slow)",
}
_MATCHING = {
    "cause": f"status = 'error' AND {FAILURE_CAUSE} = ?",
    "tool": "name = ?",
    "family": "family = ?",
    "purpose": f"family = 'shell' AND {PURPOSE} = ?",
    "session": "c.session_id = ?",
    "call": f"""(c.session_id, name, {SAME_INPUT})
        = (SELECT session_id, name, {SAME_INPUT} FROM tool_call WHERE id = ?)""",
}
CALL_KEYS = tuple(_MATCHING)
_CALLS = f"""
    SELECT id AS call, session_id AS session, name AS tool, subject, status, exit_code,
        (SELECT short_id FROM session WHERE id = c.session_id) AS short_id,
        CASE status WHEN 'error' THEN {FAILURE_CAUSE} END AS cause, recovery, is_problem,
        started_at AS at, {RUN_MS} AS duration_ms, waited_ms
    FROM calls c WHERE {{}}
"""
_MESSAGES = """
    SELECT m.id AS message, s.id AS session, s.short_id, m.created_at AS at
    FROM ({}) m JOIN session s ON s.id = m.session_id
"""
_TEXT = """
    SELECT substr(text, 1, 400) FROM part WHERE session_id = ? AND message_id = ? AND kind = 'text'
"""
_COUNTED = """
    SELECT s.id AS session, s.short_id, s.title, x.* FROM ({}) x JOIN session s ON s.id = session_id
"""
_REACTING = f"""WITH {REACTIONS}
    SELECT DISTINCT message_id AS id, session_id, created_at FROM reactions WHERE reaction = ?"""
_REPLYING = f"""SELECT id, session_id, created_at FROM messages m WHERE actor = 'assistant'
    AND instr(',' || replace({label_value("m.id", "reply")}, ' ', '') || ',', ',' || ? || ',')
    AND ? IN ('', model)"""
_RUNS = """
    SELECT started_at, model, outcome, error, ifnull(sum(planned), 0) AS planned,
        ifnull(sum(done), 0) AS done
    FROM label_run LEFT JOIN label_run_task ON run_id = id GROUP BY id ORDER BY id DESC
"""


def list_calls(
    warehouse: Warehouse, /, selection: Selection, limit: int, offset: int, **wanted: str
) -> Listing:
    """Return the selected sessions' calls within the selection's dates, newest first.

    A call must match each of these that is given and not empty: `only` (failed, problem, timed,
    loop or slow), and `CALL_KEYS` as reports show them. `call` stands for it and its repeats.
    """
    add_functions(warehouse.home, warehouse.db)
    conditions = [Sql(_MATCHING[name], (wanted[name],)) for name in _MATCHING if wanted.get(name)]
    if wanted.get("only") in _ONLY:
        conditions.append(Sql(_ONLY[wanted["only"]]))
    return scoped_listing(warehouse, selection, all_of(conditions).inside(_CALLS), limit, offset)


def list_counted(
    warehouse: Warehouse,
    /,
    counted: Counted,
    selection: Selection,
    limit: int,
    offset: int,
    keys: Mapping[str, str],
) -> Listing:
    """Return what one row of a report counts. In `keys`, an empty text stands for NULL too."""
    same = (Sql(f"ifnull(CAST(x.{key} AS TEXT), '') = ?", (keys[key],)) for key in counted.keys)
    query = join(" WHERE ", [Sql(_COUNTED.format(counted.query)), all_of(same)])
    listing = scoped_listing(warehouse, selection, query, limit, offset)
    for row in listing.rows:
        for key in ("session_id", *counted.keys):
            del row[key]
    return listing


def labelled_messages(
    warehouse: Warehouse, /, selection: Selection, limit: int, offset: int, **wanted: str
) -> Listing:
    """Return the prompts with a `reaction`, or else a `model`'s replies with a `reply` code."""
    if wanted["reaction"]:
        found = Sql(_REACTING, (wanted["reaction"],))
    else:
        found = Sql(_REPLYING, (wanted["reply"], wanted["model"]))
    listing = scoped_listing(warehouse, selection, found.inside(_MESSAGES), limit, offset)
    for row in listing.rows:
        row["text"] = warehouse.value(_TEXT, (row["session"], row["message"]))
    return listing


def label_runs(warehouse: Warehouse, limit: int) -> Rows:
    """Return the latest runs. `outcome` is None for one that is going on, or was killed."""
    return scoped_rows(warehouse, EVERYTHING, Sql(_RUNS), limit)


def has_model_labels(warehouse: Warehouse) -> bool:
    return bool(warehouse.value("SELECT 1 FROM label WHERE labeller != 'rules' LIMIT 1"))
