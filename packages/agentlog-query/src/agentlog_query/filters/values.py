"""Checking the values of the fields that do not take just any text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.filters.syntax import DATE_FIELDS, FIELDS, quote
from agentlog_query.model.label_values import CAUSES, GOALS, OUTCOMES, SHELL_FAILURES

CHOICES = {
    "by": ("me", "agent", "script"),
    "has": ("failures", "retry", "correction", "spawned", "changes"),
    "cause": tuple(dict.fromkeys((*CAUSES, *SHELL_FAILURES))),
    "goal": GOALS,
    "outcome": OUTCOMES,
}
_FIELD_WITH_SPACES = rf'(-?(?:{"|".join(FIELDS)}):)([^"“”:]* [^"“”:]*)'


def choice(field: str, typed: str) -> str:
    """Return the fixed value that `typed` spells, or else the only one that contains its words."""
    words, choices = _words(typed), CHOICES[field]
    fitting = [value for value in choices if _words(value) == words]
    fitting = fitting or [value for value in choices if words and set(words) <= set(_words(value))]
    if len(fitting) == 1:
        return fitting[0]
    near = fitting or near_spellings(" ".join(words), choices)
    hint = did_you_mean([f"{field}:{quote(value)}" for value in near])
    listed = f"; choose from {', '.join(map(quote, choices))}"
    raise QueryError(f"{typed!r} is not a value of {field}:{hint or listed}")


def check_value(field: str | None, typed: str) -> None:
    """Raise QueryError unless a value suits its field. Most fields take any text."""
    if field in DATE_FIELDS:
        parse_span(typed)
    elif field in CHOICES:
        choice(field, typed)


def filter_from_arguments(arguments: Sequence[str]) -> str:
    """Join a command's arguments, and restore the quotes that a shell took off `goal:"a b"`."""
    terms = []
    for argument in map(str.strip, arguments):
        match = re.fullmatch(_FIELD_WITH_SPACES, argument)
        # A lone argument may be a whole filter instead, unless its words make one valid value.
        if match and (len(arguments) > 1 or _is_one_value(match[1].strip("-:"), match[2])):
            argument = match[1] + quote(match[2])
        terms.append(argument)
    return " ".join(terms)


def _is_one_value(field: str, typed: str) -> bool:
    try:
        check_value(field, typed)
    except QueryError:
        return False
    return field in (*DATE_FIELDS, *CHOICES)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())
