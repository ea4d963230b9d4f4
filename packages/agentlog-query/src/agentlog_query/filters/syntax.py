"""Parsing a filter into terms, checking their values, and writing terms as a filter."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.model.label_values import CAUSES, GOALS, OUTCOMES, SHELL_FAILURES

FIELDS = (
    "harness",
    "agent",
    "model",
    "project",
    "branch",
    "file",
    "tool",
    "cause",
    "user",
    "by",
    "has",
    "goal",
    "outcome",
    "since",
    "until",
)
DATE_FIELDS = ("since", "until")
# The other fields take any text.
CHOICES = {
    "by": ("me", "agent", "script"),
    "has": ("failures", "retry", "correction", "spawned", "changes"),
    "cause": tuple(dict.fromkeys((*CAUSES, *SHELL_FAILURES))),
    "goal": GOALS,
    "outcome": OUTCOMES,
}
EXACT = "="
MAX_FILTER_CHARS = 2000
MAX_TERMS = 100

_QUOTED = r'["“”][^"“”]*["“”]'
_VALUE = rf'{_QUOTED}|[^\s,"“”]+'
_TERM = (
    rf"(-?)(?:([A-Za-z]+):(?![:/]/|:)((?:{_VALUE})(?:,(?:{_VALUE}))*),?(?!\S)|({_QUOTED}))|(\S+)"
)
_FIELD_WITH_SPACES = rf'(-?(?:{"|".join(FIELDS)}):)([^"“”:]* [^"“”:]*)'
# Shorter than this, `-rf` is a command's flag and `my:x` is not a misspelling of `by:x`.
_MIN_WORD_CHARS = 3


class Term(NamedTuple):
    """`field` is None for a word or phrase. A term matches if any of its values does."""

    field: str | None
    values: tuple[str, ...]
    negated: bool = False


def parse_filter(query: str) -> list[Term]:
    """Return the terms of a filter, with repeats of a field merged into one term."""
    if len(query) > MAX_FILTER_CHARS:
        raise QueryError(f"a filter can have {MAX_FILTER_CHARS} characters at most; shorten it")
    texts: list[Term] = []
    fields: dict[tuple[str, bool], tuple[str, ...]] = {}
    for match in re.finditer(_TERM, query.replace("\0", " ")):
        minus, name, values, phrase, _ = match.groups()
        if name and name.lower() in FIELDS:
            key = name.lower(), bool(minus)
            fields[key] = fields.get(key, ()) + _values(name, values)
        elif phrase:
            texts += [Term(None, (text,), bool(minus))] if (text := phrase[1:-1].strip()) else []
        else:
            _refuse_misspelled_field(name, match[0])
            is_negated = bool(re.match(rf"-\w{{{_MIN_WORD_CHARS}}}", match[0]))
            texts.append(Term(None, (match[0][is_negated:],), is_negated))
    terms = texts + [Term(name, values, negated) for (name, negated), values in fields.items()]
    if sum(len(term.values) for term in terms) > MAX_TERMS:
        raise QueryError(f"a filter can have {MAX_TERMS} words and values at most; shorten it")
    return terms


def unquoted_words(query: str) -> list[str]:
    """Return the terms of a filter as they were typed, except for its phrases."""
    return [match[0] for match in re.finditer(_TERM, query[:MAX_FILTER_CHARS]) if not match[4]]


def quote(value: str) -> str:
    """Return a value as it is written after a field's colon."""
    return (
        value if re.fullmatch(r'[^\s,"“”]+', value) else '"{}"'.format(re.sub('["“”]', " ", value))
    )


def exactly(value: str | None) -> str:
    """Return the filter's value for this very text and no other, or with None for its absence."""
    return EXACT + re.sub(r'[%"“”]|\s$', lambda match: f"%{ord(match[0]):04X}", value or "")


def exact_text(typed: str) -> str | None:
    """Undo `exactly`. Return None for a value that is not exact."""
    if not typed.startswith(EXACT):
        return None
    return re.sub("%([0-3][0-9A-F]{3})", lambda match: chr(int(match[1], 16)), typed[1:])


def replace_field(query: str, field: str, values: tuple[str, ...]) -> str:
    """Return a filter with other values for a field. Adding a term would only widen it."""
    kept = [term for term in parse_filter(query) if term.field != field or term.negated]
    return " ".join(map(written, (*kept, Term(field, values))))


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


def written(term: Term) -> str:
    """Return a term as it is written in a filter."""
    minus, text = "-" * term.negated, term.values[0]
    if term.field:
        return f"{minus}{term.field}:{','.join(map(quote, term.values))}"
    is_plain_word = text.removesuffix("*").isalnum() and len(text) >= _MIN_WORD_CHARS
    return minus + (text if is_plain_word else f'"{text}"')


def _values(name: str, typed: str) -> tuple[str, ...]:
    values = tuple(value.strip('"“”').strip() for value in re.findall(_VALUE, typed))
    if not all(values):
        raise QueryError(f"{name}: has an empty value; give one, or leave the field out")
    return values


def _refuse_misspelled_field(name: str | None, term: str) -> None:
    if name and len(name) >= _MIN_WORD_CHARS and (near := near_spellings(name, FIELDS, 1)):
        hint = did_you_mean([f"{near[0]}:"])
        raise QueryError(
            f'{name}: is not a filter field{hint} To search for the text, write "{term}"'
        )
