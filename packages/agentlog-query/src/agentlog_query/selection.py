"""Which sessions a question covers, and one page of its answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from agentlog_query.filters.syntax import Term, parse_filter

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
    # If true, naming files or sessions also finds sessions that changed `root` from outside it.
    reaches_outside: bool = False

    def terms(self) -> list[Term]:
        terms = parse_filter(self.query) if self.query else []
        return [*terms, Term("file", self.files)] if self.files else terms


EVERYTHING = Selection()
