"""Which sessions a command covers, and how many rows it gives."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Generic, NamedTuple, TypeVar

from agentlog_query.filters.fields import MESSAGE_FIELDS, message_term, session_term
from agentlog_query.filters.syntax import Term, parse_filter
from agentlog_query.filters.values import respellings
from agentlog_query.sqlite.sql_parts import Sql, all_of, in_repository
from agentlog_query.warehouse import Warehouse

T = TypeVar("T")
U = TypeVar("U")


class Page(Generic[T]):
    """The first `limit` rows (0 for all) of a list that was fetched with `fetch_limit(limit)`."""

    def __init__(self, rows: list[T], limit: int) -> None:
        self.rows = rows[:limit] if limit else rows
        self.has_more = len(rows) > len(self.rows)

    def map(self, convert: Callable[[T], U]) -> Page[U]:
        """Return the same page with each row converted. Those left out cost nothing."""
        page = Page([convert(row) for row in self.rows], 0)
        page.has_more = self.has_more
        return page


def fetch_limit(limit: int) -> int:
    """Return the SQL LIMIT that also tells whether rows were left out."""
    return limit + 1 if limit else -1


class Selection(NamedTuple):
    """`root` is the repository to cover, or None for all. Times are epoch ms, `until` excluded."""

    root: str | None = None
    since: int | None = None
    until: int | None = None
    # Paths as the user typed them, relative to `cwd`.
    files: tuple[str, ...] = ()
    cwd: str = "."
    # In the filter language.
    query: str = ""
    # If given, only these sessions and their subagents.
    sessions: Collection[str] | None = None
    # If true, naming files or sessions also finds those that worked on `root` from outside it.
    reaches_outside: bool = False

    def terms(self) -> list[Term]:
        terms = parse_filter(self.query) if self.query else []
        return [*terms, Term("file", self.files)] if self.files else terms


EVERYTHING = Selection()


def session_condition(
    warehouse: Warehouse, selection: Selection, without: Collection[str | None] = ()
) -> Sql:
    """Return the condition on `session s`, leaving out the filter's fields named in `without`.

    A session is in a range if it was active in it. What a subagent did counts for its whole chain.
    """
    root = selection.root
    conditions = [
        session_term(warehouse, term, root, selection.cwd)
        for term in selection.terms()
        if term.field not in without
    ]
    names_files = any(term.field == "file" and not term.negated for term in selection.terms())
    is_named = selection.sessions is not None or (names_files and "file" not in without)
    if root and not (selection.reaches_outside and is_named):
        conditions.append(Sql(in_repository("?"), (root, root)))
    if selection.since is not None:
        conditions.append(Sql("s.ended_at >= ?", (selection.since,)))
    if selection.until is not None:
        conditions.append(Sql("s.started_at < ?", (selection.until,)))
    if selection.sessions is not None:
        marks = ", ".join("?" * len(selection.sessions))
        conditions.append(Sql(f"s.root_session_id IN ({marks})", tuple(selection.sessions)))
    return all_of(conditions)


def message_condition(selection: Selection, fields: Collection[str] = MESSAGE_FIELDS) -> Sql:
    """Return the condition on `message m` for the range, and for the filter's given fields.

    With `session_condition(..., without=fields)` it selects single requests, not whole sessions.
    """
    conditions = [message_term(term) for term in selection.terms() if term.field in fields]
    if selection.since is not None:
        conditions.append(Sql("m.created_at >= ?", (selection.since,)))
    if selection.until is not None:
        conditions.append(Sql("m.created_at < ?", (selection.until,)))
    return all_of(conditions)


def suggest_filter(warehouse: Warehouse, selection: Selection) -> list[str]:
    """Return near spellings of the filter's values, for a selection that turned out empty."""
    return respellings(warehouse, selection.terms())
