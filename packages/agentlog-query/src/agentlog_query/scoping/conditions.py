"""The WHERE conditions for a whole selection."""

from __future__ import annotations

from collections.abc import Collection

from agentlog_query.filters.syntax import DATE_FIELDS
from agentlog_query.scoping.fields import request_term, session_term, time_term
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import Sql, all_of, repository_condition, select_values
from agentlog_query.warehouse import Warehouse

# The fields that a single request can match, whatever the rest of its session does.
REQUEST_FIELDS = ("model", "branch")


def session_condition(warehouse: Warehouse, selection: Selection) -> Sql:
    """Return the condition on `session s`. A session is in a date range if it was active in it."""
    return all_of([undated_condition(warehouse, selection), active_condition(selection)])


def undated_condition(
    warehouse: Warehouse, selection: Selection, without: Collection[str | None] = ()
) -> Sql:
    """Return the condition on `session s` for all but the dates and the fields in `without`."""
    terms = [term for term in selection.terms() if term.field not in (*without, *DATE_FIELDS)]
    conditions = [session_term(warehouse, term, selection) for term in terms]
    names_files = any(term.field == "file" and not term.negated for term in terms)
    named = [] if selection.sessions is None else [selection.sessions]
    if selection.commits:
        from agentlog_query.provenance.commits import sessions_behind

        named.append(sessions_behind(warehouse, selection.commits, selection.cwd))
    conditions += (select_values(ids).inside("s.root_session_id IN ({})") for ids in named)
    if not (selection.reaches_outside and (names_files or named)):
        conditions.append(repository_condition(selection.root))
    return all_of(conditions)


def request_condition(selection: Selection) -> Sql:
    """Return the condition on `message m` for the filter's `REQUEST_FIELDS`."""
    return all_of(request_term(term) for term in selection.terms() if term.field in REQUEST_FIELDS)


def active_condition(selection: Selection) -> Sql:
    """Return the condition that `session s` was active within the selection's dates."""
    return time_condition(selection, "s.started_at", "s.ended_at")


def time_condition(selection: Selection, start: str, end: str | None = None) -> Sql:
    """Return the condition that a row lies within the selection's dates, at least in part.

    `start` and `end` name its time columns. A row with no `end` is a single moment.
    """
    tests = {"since": f"{end or start} >= ?", "until": f"{start} < ?"}
    bounds = {"since": selection.since, "until": selection.until}
    conditions = [Sql(tests[name], (at,)) for name, at in bounds.items() if at is not None]
    conditions += (time_term(t, tests[t.field]) for t in selection.terms() if t.field in tests)
    return all_of(conditions)
