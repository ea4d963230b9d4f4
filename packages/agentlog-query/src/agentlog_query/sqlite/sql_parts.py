"""Building blocks for queries, which keep values apart from the SQL text."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from agentlog_query.model.words import has_words, match_expression


class Sql(NamedTuple):
    """A piece of SQL, and the values for its `?` placeholders."""

    text: str
    parameters: tuple[Any, ...] = ()

    def inside(self, template: str) -> Sql:
        """Return `template` with this piece in place of its `{}`."""
        return Sql(template.format(self.text), self.parameters)

    def for_display(self) -> str:
        """Return the text with its values quoted in place, for a user to read or paste.

        We never run the result. Every `?` in the text must be a placeholder.
        """
        first, *rest = self.text.split("?")
        return first + "".join(_quoted(value) + text for value, text in zip(self.parameters, rest))


class _Bracketed(Sql):
    """A condition that is safe beside any operator, and so needs no second pair of brackets."""


ALWAYS = Sql("1")
_NO_LIMIT = 2**62


def in_repository(root: str) -> str:
    """Return the condition on `session s` for the project at the placeholder `root`.

    A session belongs to one project, but also shows in each checkout that has a log of it.
    """
    project = f"SELECT project FROM checkout WHERE root = {root}"
    held = f"SELECT session_id FROM log_file WHERE repo_root = {root} AND role != 'ignored'"
    in_folder = f"s.repo_root = {root} AND ifnull(s.received_in, '') = ''"
    return (
        f"(coalesce(s.project = ({project}), {in_folder})"
        f" OR s.id IN ({held}) AND s.repo_root IS NOT {root})"
    )


def repository_condition(root: str | None) -> Sql:
    """Return the condition on `session s` for a checkout's project, or all if `root` is None."""
    text = in_repository("?")
    return _Bracketed(text, (root,) * text.count("?")) if root else ALWAYS


def text_condition(text: str) -> Sql:
    """Return the condition on `part p` for one word or phrase."""
    if has_words(text):
        matching = "p.rowid IN (SELECT rowid FROM part_fts WHERE part_fts MATCH ?)"
        return Sql(matching, (match_expression([text]),))
    return Sql("instr(p.text, ?)", (text,))


def select_values(values: Iterable[object]) -> Sql:
    """Return a SELECT of any number of values. SQLite limits the number of placeholders."""
    return Sql("SELECT value FROM json_each(?)", (json.dumps(list(values)),))


def limit_clause(limit: int, offset: int = 0) -> Sql:
    """Return the LIMIT for a `Page`. One extra row tells whether there are more."""
    return Sql("LIMIT ? OFFSET ?", (limit + 1 if limit else _NO_LIMIT, offset))


def join(separator: str, pieces: Iterable[Sql]) -> Sql:
    texts, parameters = zip(*pieces)
    return Sql(separator.join(texts), sum(parameters, ()))


def all_of(conditions: Iterable[Sql]) -> Sql:
    needed = [condition for condition in conditions if condition != ALWAYS]
    return _combine(" AND ", needed) if needed else ALWAYS


def any_of(conditions: Iterable[Sql]) -> Sql:
    return _combine(" OR ", list(conditions) or [Sql("0")])


def _combine(operator: str, conditions: list[Sql]) -> Sql:
    if len(conditions) == 1:
        return _bracketed(conditions[0])
    return _bracketed(join(operator, map(_bracketed, conditions)))


def _bracketed(condition: Sql) -> Sql:
    return condition if isinstance(condition, _Bracketed) else _Bracketed(*condition.inside("({})"))


def _quoted(value: object) -> str:
    if not isinstance(value, str):
        return "NULL" if value is None else repr(value)
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    # A control character would not survive the terminal.
    return f"CAST(x'{value.encode(errors='replace').hex()}' AS TEXT)"
