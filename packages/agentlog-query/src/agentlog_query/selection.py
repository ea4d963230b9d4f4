"""Which sessions a command covers."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

from agentlog_query.warehouse import Warehouse

T = TypeVar("T")


class Sql(NamedTuple):
    """A condition and its positional parameters."""

    text: str
    parameters: tuple[Any, ...] = ()


ALWAYS = Sql("1")


def all_of(conditions: list[Sql]) -> Sql:
    text = " AND ".join(f"({condition.text})" for condition in conditions)
    return Sql(text, tuple(p for c in conditions for p in c.parameters)) if conditions else ALWAYS


class Page(Generic[T]):
    """The first `limit` rows (0 for all) of a list that was fetched with `fetch_limit(limit)`."""

    def __init__(self, rows: list[T], limit: int) -> None:
        self.rows = rows[:limit] if limit else rows
        self.has_more = len(rows) > len(self.rows)


def fetch_limit(limit: int) -> int:
    """Return the SQL LIMIT that also tells whether rows were left out."""
    return limit + 1 if limit else -1


class Selection(NamedTuple):
    """`root` is the repository to cover, or None for all; times are epoch ms."""

    root: str | None = None
    since: int | None = None
    until: int | None = None
    # Paths as the user typed them, relative to `cwd`.
    files: tuple[str, ...] = ()
    cwd: str = "."


EVERYTHING = Selection()


def session_condition(warehouse: Warehouse, selection: Selection) -> Sql:
    """Return the condition on `session s`. What a subagent did counts for its whole chain."""
    conditions = []
    if selection.root:
        conditions.append(Sql("s.repo_root = ?", (selection.root,)))
    if selection.since is not None:
        conditions.append(Sql("s.ended_at >= ?", (selection.since,)))
    if selection.until is not None:
        conditions.append(Sql("s.started_at < ?", (selection.until,)))
    if selection.files:
        from agentlog_query.files.paths import changed_file_condition

        changed = changed_file_condition(warehouse, selection.files, selection.root, selection.cwd)
        conditions.append(
            Sql(
                "s.root_session_id IN (SELECT o.root_session_id FROM file_change c"
                f" JOIN session o ON o.id = c.session_id WHERE {changed.text})",
                changed.parameters,
            )
        )
    return all_of(conditions)
