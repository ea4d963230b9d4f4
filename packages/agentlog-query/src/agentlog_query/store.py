"""What the code that SQLite and ClickHouse share needs of each.

That code's SQL is in the subset that both understand, with `?` for each value. So it has no
correlated subquery, and writes `IS NOT NULL` for `NOTNULL`. A store supplies the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from agentlog_query.selection import Selection
    from agentlog_query.sqlite.sql_parts import Sql
    from agentlog_writer.home import Home


class Connection(Protocol):
    def execute(self, query: str, parameters: Sequence[Any] = ..., /) -> Iterable[Any]: ...


class Store(Protocol):
    @property
    def home(self) -> Home: ...

    @property
    def db(self) -> Connection: ...

    def value(self, query: str, parameters: Sequence[Any] = ()) -> Any:
        """Return the first column of a query's first row, or None."""

    def select_values(self, values: Iterable[object]) -> Sql:
        """Return a SELECT of some texts."""

    def in_project(self, root: str | None) -> Sql:
        """Return the condition on `session s` for a checkout's project, or for all with None."""

    def sessions_with_text(self, text: str) -> Sql:
        """Return a SELECT of the ids of the sessions that have a word or phrase."""

    def fits_glob(self, column: str, pattern: str) -> Sql:
        """Return the condition that a column of `message m` matches as SQLite's GLOB does."""

    def has_message(self, in_range: Sql, candidates: Sql) -> Sql:
        """Return the condition that `session s` or a subagent has a `message m` in a range.

        It need only be right for the sessions that pass `candidates`.
        """

    def own_condition(self, field: str | None, typed: str, selection: Selection) -> Sql | None:
        """Return the condition on `session s` for a filter's value, if the store has its own."""


class Unfetched(Protocol):
    """The rest of a history, of which a warehouse holds only some sessions.

    Line tracing notes what it looks for. Whoever asked fetches that, and asks again.
    """

    def first_session_at(self, root: str) -> int | None: ...

    def changed_paths(self, root: str) -> set[str]: ...

    def created_paths(self, root: str, since: int, until: int) -> set[str]: ...

    def note(self, kind: str, values: Iterable[str]) -> None:
        """Note that sessions are wanted by a changed `path`, a `commit` or their `source_id`."""
