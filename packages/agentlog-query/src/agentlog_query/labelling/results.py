"""What models have labelled: the rows behind the reports on labels, and the runs that gave them."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.scoping.relations import scoped
from agentlog_query.selection import Page, Selection
from agentlog_query.sqlite.shared_queries import REACTIONS, label_value
from agentlog_query.sqlite.sql_parts import Sql, limit_clause
from agentlog_query.warehouse import Warehouse


class SessionLabels(NamedTuple):
    goal: str | None
    outcome: str | None


class LabelledMessage(NamedTuple):
    session: str
    short_id: str
    message: str
    at: int
    text: str | None


class RunProgress(NamedTuple):
    """`outcome` is None for a run that is going on, or was killed."""

    started_at: int
    model: str
    outcome: str | None
    error: str | None
    planned: int
    done: int


_SESSION_LABELS = f"SELECT {', '.join(label_value('?1', name) for name in SessionLabels._fields)}"
_MESSAGES = """
    SELECT s.id, s.short_id, m.id, m.created_at, (
        SELECT substr(text, 1, 400) FROM part
        WHERE session_id = s.id AND message_id = m.id AND kind = 'text')
    FROM ({} ORDER BY created_at DESC, id LIMIT ? OFFSET ?) m JOIN session s ON s.id = m.session_id
    ORDER BY m.created_at DESC, m.id
"""
_REACTING = "SELECT DISTINCT message_id AS id, session_id, created_at FROM reactions"
_REPLYING = f"""SELECT id, session_id, created_at FROM messages m WHERE actor = 'assistant'
    AND instr(',' || replace({label_value("m.id", "reply")}, ' ', '') || ',', ',' || ? || ',')
    AND ? IN ('', model)"""
_RUNS = """
    SELECT started_at, model, outcome, error, ifnull(sum(planned), 0), ifnull(sum(done), 0)
    FROM label_run LEFT JOIN label_run_task ON run_id = id GROUP BY id ORDER BY id DESC LIMIT ?
"""


def has_model_labels(warehouse: Warehouse) -> bool:
    return bool(warehouse.value("SELECT 1 FROM label WHERE labeller != 'rules' LIMIT 1"))


def session_labels(warehouse: Warehouse, session_id: str) -> SessionLabels:
    return SessionLabels._make(warehouse.db.execute(_SESSION_LABELS, (session_id,)).fetchone())


def prompts_with_reaction(
    warehouse: Warehouse, selection: Selection, reaction: str, limit: int = 0, offset: int = 0
) -> Page[LabelledMessage]:
    """Return the prompts that the `reactions` report counts for one reaction, newest first."""
    query = f"WITH {REACTIONS} " + _MESSAGES.format(f"{_REACTING} WHERE reaction = ?")
    return _page(warehouse, selection, Sql(query, (reaction,)), limit, offset)


def replies_with_code(
    warehouse: Warehouse,
    selection: Selection,
    code: str,
    model: str = "",
    limit: int = 0,
    offset: int = 0,
) -> Page[LabelledMessage]:
    """Return the replies that the `replies` report counts for one code, newest first."""
    query = Sql(_MESSAGES.format(_REPLYING), (code, model))
    return _page(warehouse, selection, query, limit, offset)


def label_runs(warehouse: Warehouse, limit: int) -> list[RunProgress]:
    """Return the latest runs of model labelling."""
    return list(map(RunProgress._make, warehouse.db.execute(_RUNS, (limit,))))


def _page(
    warehouse: Warehouse, selection: Selection, query: Sql, limit: int, offset: int
) -> Page[LabelledMessage]:
    paged = Sql(query.text, query.parameters + limit_clause(limit, offset).parameters)
    rows = warehouse.db.execute(*scoped(warehouse, selection, paged))
    return Page(list(map(LabelledMessage._make, rows)), limit)
