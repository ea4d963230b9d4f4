"""The scoped relations: names that stand for the selected rows of a table.

A report reads from these names and so needs no condition of its own. `sessions` holds the selected
sessions. `calls`, `messages`, `requests` (the assistant's messages), `costs`, `turns`, `events`,
`changes` and `commands` hold their rows within the selection's dates.

A WITH clause defines the names, and the query becomes a subquery under it, unchanged. SQLite keeps
the subquery's order, and does no work for a name that is defined but not read.
"""

from __future__ import annotations

import sqlite3
from typing import Any, NamedTuple

from agentlog_query.scoping.conditions import (
    REQUEST_FIELDS,
    active_condition,
    request_condition,
    session_term,
    time_condition,
    undated_condition,
)
from agentlog_query.selection import Page, Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of, join, limit_clause
from agentlog_query.warehouse import Warehouse

Rows = Page[dict[str, Any]]

# Each relation's table, its time column, and the column with the id of its request, if it has one.
# `model:` and `branch:` select single rows that have a request, and whole sessions of the others.
_RELATIONS = {
    "calls": ("labelled_call", "started_at", "message_id"),
    "requests": ("(SELECT * FROM message WHERE actor = 'assistant')", "created_at", "id"),
    "costs": ("request_cost", "created_at", "message_id"),
    "messages": ("message", "created_at", None),
    "turns": ("turn", "started_at", None),
    "events": ("event", "at", None),
    "changes": ("file_change", "at", None),
    "commands": ("session_command", "at", None),
}
# From 3.35, SQLite copies a relation that is read twice, with every column of every row.
_UNCOPIED = "NOT MATERIALIZED " if sqlite3.sqlite_version_info >= (3, 35) else ""
_SUBQUERY = "SELECT * FROM (\n{}\n)"


class Listing(NamedTuple):
    rows: list[dict[str, Any]]
    has_more: bool
    total: int


def scoped_rows(
    warehouse: Warehouse, selection: Selection, query: Sql, limit: int, offset: int = 0
) -> Rows:
    """Run a query over the scoped relations, and return one page of its rows."""
    subquery = join("\n", [query, limit_clause(limit, offset)]).inside(_SUBQUERY)
    statement = join("\n", [_with_clause(warehouse, selection, query.text), subquery])
    cursor = warehouse.db.execute(*statement)
    columns = [column[0] for column in cursor.description]
    return Page([dict(zip(columns, row)) for row in cursor], limit)


def scoped_listing(
    warehouse: Warehouse, selection: Selection, query: Sql, limit: int, offset: int
) -> Listing:
    """Return one page of a query's rows, newest first by their `at`, and count them all."""
    page = scoped_rows(warehouse, selection, query.inside("{} ORDER BY at DESC, 1"), limit, offset)
    if not page.has_more and (page.rows or not offset):
        return Listing(page.rows, False, offset + len(page.rows))
    counted = scoped_rows(warehouse, selection, query.inside("SELECT count(*) AS n FROM ({})"), 0)
    return Listing(page.rows, page.has_more, counted.rows[0]["n"])


def scoped_for_display(warehouse: Warehouse, selection: Selection, query: str) -> str:
    """Return a query's whole statement with the selection's values written out, to paste."""
    return f"{_with_clause(warehouse, selection, query).for_display()}\n{_SUBQUERY.format(query)}"


def _with_clause(warehouse: Warehouse, selection: Selection, query: str) -> Sql:
    definitions = []
    # Defined once for all relations: a `file:` term is slow to work out, and a filter can be long.
    selected = undated_condition(warehouse, selection, without=REQUEST_FIELDS)
    if selected != ALWAYS:
        definitions.append(selected.inside("selected AS (SELECT id FROM session s WHERE {})"))
    terms = (term for term in selection.terms() if term.field in REQUEST_FIELDS)
    has_requests = all_of(session_term(warehouse, term, selection) for term in terms)
    is_request = request_condition(warehouse, selection)

    def in_selected(column: str) -> Sql:
        return ALWAYS if selected == ALWAYS else Sql(f"{column} IN selected")

    for name, (table, time_column, request_column) in _RELATIONS.items():
        # Leaving out what is never mentioned keeps `report --sql` short.
        if name not in query:
            continue
        conditions = [time_condition(selection, time_column), in_selected("session_id")]
        if is_request != ALWAYS:
            conditions.append(
                is_request.inside(f"{request_column} IN (SELECT id FROM message m WHERE {{}})")
                if request_column
                else has_requests.inside("session_id IN (SELECT id FROM session s WHERE {})")
            )
        definitions.append(_definition(name, table, conditions, _UNCOPIED))
    conditions = [active_condition(warehouse, selection), in_selected("s.id"), has_requests]
    definitions.append(_definition("sessions", "session s", conditions))
    return join(",\n", definitions).inside("WITH {}")


def _definition(name: str, table: str, conditions: list[Sql], hint: str = "") -> Sql:
    where = all_of(conditions)
    clause = "" if where == ALWAYS else f" WHERE {where.text}"
    return Sql(f"{name} AS {hint}(SELECT * FROM {table}{clause})", where.parameters)
