"""Pieces of queries that keep typed text out of the SQL itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple


class Sql(NamedTuple):
    """A condition and its positional parameters."""

    text: str
    parameters: tuple[Any, ...] = ()

    def inside(self, template: str) -> Sql:
        """Return `template` with this condition in place of its `{}`."""
        return Sql(template.format(self.text), self.parameters)


ALWAYS = Sql("1")


def in_repository(root: str) -> str:
    """Return the condition on `session s` for the repository that the parameter `root` names.

    A session belongs to one repository, and is also read in each clone that has a log of it.
    """
    held = f"SELECT session_id FROM log_file WHERE repo_root = {root} AND role != 'ignored'"
    return f"(s.repo_root = {root} OR s.id IN ({held}))"


def all_of(conditions: Iterable[Sql]) -> Sql:
    return _joined(" AND ", [c for c in conditions if c != ALWAYS] or [ALWAYS])


def any_of(conditions: Iterable[Sql]) -> Sql:
    return _joined(" OR ", list(conditions) or [Sql("0")])


def _joined(operator: str, conditions: list[Sql]) -> Sql:
    if conditions == [ALWAYS]:
        return ALWAYS
    text = operator.join(f"({condition.text})" for condition in conditions)
    return Sql(f"({text})", tuple(p for condition in conditions for p in condition.parameters))
