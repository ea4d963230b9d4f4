"""Checking a field's value, and suggesting another where it matches nothing."""

from __future__ import annotations

import re

from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.filters.syntax import DATE_FIELDS, Term, quote
from agentlog_query.model.label_values import CAUSES, GOALS, OUTCOMES, SHELL_FAILURES
from agentlog_query.warehouse import Warehouse

CHOICES = {
    "by": ("me", "agent", "script"),
    "has": ("failures", "retry", "correction", "spawned", "changes"),
    "cause": tuple(dict.fromkeys((*CAUSES, *SHELL_FAILURES))),
    "goal": GOALS,
    "outcome": OUTCOMES,
}
_KNOWN_VALUES = {
    "harness": "SELECT harness FROM session UNION SELECT id FROM harness",
    "agent": "SELECT agent FROM session UNION SELECT harness FROM session",
    "model": "SELECT DISTINCT model FROM message",
    "project": "SELECT DISTINCT repo_root FROM session",
    "branch": "SELECT DISTINCT git_branch FROM message",
    "file": "SELECT DISTINCT path FROM file_change",
    "tool": "SELECT DISTINCT bare_name FROM tool_call",
}


def choice(field: str, typed: str) -> str:
    """Return the value of a fixed list that `typed` is, or is the only one to have as a word."""
    words, choices = _words(typed), CHOICES[field]
    fitting = [value for value in choices if _words(value) == words]
    fitting = fitting or [value for value in choices if words and set(words) <= set(_words(value))]
    if len(fitting) == 1:
        return fitting[0]
    near = fitting or near_spellings(" ".join(words), choices)
    hint = did_you_mean([f"{field}:{quote(value)}" for value in near])
    listed = f"; choose from {', '.join(map(quote, choices))}"
    raise QueryError(f"{typed!r} is no value of {field}:{hint or listed}")


def is_one_value(field: str, typed: str) -> bool:
    """Tell whether several words are together a date, or a value of a fixed list."""
    try:
        if field in DATE_FIELDS:
            return bool(parse_span(typed))
        return field in CHOICES and bool(choice(field, typed))
    except QueryError:
        return False


def respellings(warehouse: Warehouse, terms: list[Term]) -> list[str]:
    """Return `field:value` for each logged value that is a typo away from a typed one."""
    suggestions: list[str] = []
    for field, values, _ in terms:
        if field in _KNOWN_VALUES:
            known = {row[0] for row in warehouse.db.execute(_KNOWN_VALUES[field]) if row[0]}
            if field == "project":
                known = {re.split(r"[/\\]", root)[-1] for root in known}
            elif field == "model":
                known |= {part for model in known for part in re.split("[-/]", model)}
            lowered = {value.lower() for value in known}
            for value in (value for value in values if value.lower() not in lowered):
                suggestions += (
                    f"{field}:{quote(v)}" for v in near_spellings(value, sorted(known), 2)
                )
    return suggestions


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())
