"""The rows behind the figures: calls, changed files, labelled messages and labelling runs."""

from __future__ import annotations

from agentlog_query.reports.expressions import FAILURE_CAUSE, SLOW_CALLS
from agentlog_query.scoping.relations import Rows, scoped_rows
from agentlog_query.selection import EVERYTHING, Selection
from agentlog_query.sqlite.shared_queries import REACTIONS, SAME_INPUT, label_value, retry_loops
from agentlog_query.sqlite.sql_parts import Sql, all_of, join, limit_clause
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
    SELECT c.id AS call, s.id AS session, s.short_id, name AS tool, subject, status, exit_code,
        CASE status WHEN 'error' THEN {FAILURE_CAUSE} END AS cause, recovery, is_problem,
        c.started_at, c.ended_at - c.started_at AS duration_ms
    FROM calls c JOIN session s ON s.id = c.session_id WHERE {{}} ORDER BY c.started_at DESC, c.id
"""
_FILES = """
    SELECT s.project, (SELECT name FROM project WHERE id = s.project) AS project_name, path,
        count(*) AS changes, count(DISTINCT s.root_session_id) AS sessions,
        CAST(total(lines_added) AS INTEGER) AS lines_added,
        CAST(total(lines_removed) AS INTEGER) AS lines_removed, max(at) AS last_at
    FROM changes c JOIN session s ON s.id = c.session_id WHERE instr(lower(path), lower(?))
    GROUP BY path, s.project ORDER BY last_at DESC, path
"""
_MESSAGES = """
    SELECT s.id AS session, s.short_id, m.id AS message, m.created_at AS at, (
        SELECT substr(text, 1, 400) FROM part
        WHERE session_id = s.id AND message_id = m.id AND kind = 'text') AS text
    FROM ({}) m JOIN session s ON s.id = m.session_id ORDER BY m.created_at DESC, m.id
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
) -> Rows:
    """Return the selected sessions' calls within the selection's dates, newest first.

    A call must match each of these that is given and not empty: `only` (failed, problem, loop or
    slow), `cause` (as reports show it), `tool`, `purpose` and `session`.
    """
    conditions = [Sql(_MATCHING[name], (wanted[name],)) for name in _MATCHING if wanted.get(name)]
    if wanted.get("only") in _ONLY:
        conditions.append(Sql(_ONLY[wanted["only"]]))
    return scoped_rows(warehouse, selection, all_of(conditions).inside(_CALLS), limit, offset)


def list_changed_files(
    warehouse: Warehouse, selection: Selection, containing: str, limit: int, offset: int
) -> Rows:
    """Return the files whose path contains a text, the most recently changed first."""
    return scoped_rows(warehouse, selection, Sql(_FILES, (containing,)), limit, offset)


def labelled_messages(
    warehouse: Warehouse, /, selection: Selection, limit: int, offset: int, **wanted: str
) -> Rows:
    """Return the prompts with a `reaction`, or else a `model`'s replies with a `reply` code."""
    if wanted["reaction"]:
        found = Sql(_REACTING, (wanted["reaction"],))
    else:
        found = Sql(_REPLYING, (wanted["reply"], wanted["model"]))
    # The page is cut first, so that only its own texts are read.
    page = join(" ", [found, Sql("ORDER BY created_at DESC, id"), limit_clause(limit, offset)])
    return scoped_rows(warehouse, selection, page.inside(_MESSAGES), limit)


def label_runs(warehouse: Warehouse, limit: int) -> Rows:
    """Return the latest runs. `outcome` is None for one that is going on, or was killed."""
    return scoped_rows(warehouse, EVERYTHING, Sql(_RUNS), limit)


def has_model_labels(warehouse: Warehouse) -> bool:
    return bool(warehouse.value("SELECT 1 FROM label WHERE labeller != 'rules' LIMIT 1"))
