"""Narrowing a query to a selection, as SQL that a user can print, change and run."""

from __future__ import annotations

import re

from agentlog_query.filters.syntax import DATE_FIELDS
from agentlog_query.selection import Selection, message_condition, session_condition
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of
from agentlog_query.warehouse import Warehouse

# Each name that a query may read from: its table, and the column that places a row in time.
_SCOPED = {
    "calls": ("labelled_call", "started_at"),
    "requests": ("message", "created_at"),
    "costs": ("request_cost", "created_at"),
    "messages": ("message", "created_at"),
    "turns": ("turn", "started_at"),
    "events": ("event", "at"),
    "changes": ("file_change", "at"),
    "commands": ("session_command", "at"),
}
# A request and its calls have a model and a branch of their own; other rows have their session's.
_REQUEST_COLUMN = {"calls": "message_id", "costs": "message_id", "requests": "id"}
_REQUEST_FIELDS = ("model", "branch")
_IS_REQUEST = Sql("actor = 'assistant'")
_STRING_OR_PARAMETER = r"'[^']*'|\?"


def scoped(warehouse: Warehouse, query: str, selection: Selection) -> str:
    """Put before a query the definitions of the names that it reads from.

    `sessions` are the selected ones. `calls`, `messages`, `requests` (the assistant's messages),
    `costs` (of `request_cost`), `turns`, `events`, `changes` and `commands` are their rows within
    the selection's dates.
    """
    # Queries are written two levels deep in their modules.
    query = re.sub(r"(?m)^ {8}", "", query).strip()
    read = set(re.findall(r"\b(?:FROM|JOIN)\s+(\w+)", query))
    definitions = [
        f"{name} AS (SELECT * FROM {table}{_where(_rows(warehouse, name, selection))})"
        for name, (table, _) in _SCOPED.items()
        if name in read
    ]
    if "sessions" in read:
        where = _where(session_condition(warehouse, selection))
        definitions.append(f"sessions AS (SELECT * FROM session s{where})")
    opening = ",\n".join(definitions)
    if query.startswith("WITH "):
        return f"WITH {opening},\n{query.removeprefix('WITH ')}" if opening else query
    return f"WITH {opening}\n{query}" if opening else query


def _rows(warehouse: Warehouse, name: str, selection: Selection) -> Sql:
    undated = selection._replace(since=None, until=None)
    own_fields = _REQUEST_FIELDS if name in _REQUEST_COLUMN else ()
    sessions = session_condition(warehouse, undated, without=(*own_fields, *DATE_FIELDS))
    requests = message_condition(undated, own_fields)
    dates = message_condition(selection, DATE_FIELDS)
    conditions = [Sql(dates.text.replace("m.created_at", _SCOPED[name][1]), dates.parameters)]
    if sessions != ALWAYS:
        conditions.append(sessions.inside("session_id IN (SELECT id FROM session s WHERE {})"))
    if requests != ALWAYS:
        chosen = requests.inside("SELECT id FROM message m WHERE {}")
        conditions.append(chosen.inside(f"{_REQUEST_COLUMN[name]} IN ({{}})"))
    return all_of([*conditions, _IS_REQUEST] if name == "requests" else conditions)


def _where(condition: Sql) -> str:
    """Return a WHERE clause with each parameter written out."""
    values = iter(condition.parameters)
    text = re.sub(
        _STRING_OR_PARAMETER,
        lambda found: _literal(next(values)) if found[0] == "?" else found[0],
        _without_doubled_brackets(condition.text),
    )
    return "" if condition == ALWAYS else f" WHERE {text}"


def _without_doubled_brackets(text: str) -> str:
    """Conditions are bracketed each time they are joined, which is safe but hard to read."""
    characters, opened, last_pair = list(text), [], (0, 0)
    for found in re.finditer(r"'[^']*'|[()]", text):
        if found[0] == "(":
            opened.append(found.start())
        elif found[0] == ")":
            start, end = opened.pop(), found.start()
            if last_pair == (start + 1, end - 1):
                characters[start] = characters[end] = ""
            last_pair = start, end
    return "".join(characters)


def _literal(value: object) -> str:
    if not isinstance(value, str):
        return "NULL" if value is None else repr(value)
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    # A control character would not survive the terminal.
    return f"CAST(x'{value.encode(errors='replace').hex()}' AS TEXT)"
