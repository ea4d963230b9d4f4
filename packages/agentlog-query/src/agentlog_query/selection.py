"""Which sessions a question covers, and one page of its answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from agentlog_query.filters.syntax import Term, check_value, parse_filter

T = TypeVar("T")
U = TypeVar("U")


class Page(Generic[T]):
    """The first `limit` rows, or all of them if it is 0. At most one more row is read."""

    def __init__(self, rows: Iterable[T], limit: int) -> None:
        remaining = iter(rows)
        self.rows = list(islice(remaining, limit or None))
        self.has_more = any(True for _ in remaining)

    def map(self, convert: Callable[[T], U]) -> Page[U]:
        """Return the same page with each of its rows converted."""
        page = Page(map(convert, self.rows), 0)
        page.has_more = self.has_more
        return page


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
    # If true, naming files, sessions or commits also finds sessions that ran outside `root`.
    reaches_outside: bool = False
    # If given, only sessions whose changes are in these commits or ranges, looked up from `cwd`.
    commits: tuple[str, ...] = ()

    def terms(self) -> list[Term]:
        terms = parse_filter(self.query) if self.query else []
        return [*terms, Term("file", self.files)] if self.files else terms

    def words(self) -> list[str]:
        """Return the words and phrases that the filter looks for."""
        return [term.values[0] for term in self.terms() if not (term.field or term.negated)]

    def excluded_words(self) -> list[str]:
        return [term.values[0] for term in self.terms() if term.negated and not term.field]

    def check(self) -> None:
        """Raise QueryError if the filter cannot be understood."""
        for term in self.terms():
            for typed in term.values:
                check_value(term.field, typed)


EVERYTHING = Selection()
