"""The fields of an answer: how each is put to the model, and what is accepted for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

TEXT_CHARS = 200
_WORD_CHARS = 12
_MOST_ENTRIES = 4

Answer = dict[str, Any]


class InvalidAnswerError(ValueError):
    """Raised when a model's answer for one item does not fit the task's fields."""


class Field(Protocol):
    def describe(self) -> str:
        """Return the values that fit, in words."""

    def schema(self) -> dict[str, Any]:
        """Return the values that fit, as JSON Schema."""

    def read(self, given: object) -> Any:
        """Return the value as it is stored. Raise InvalidAnswerError if it does not fit."""


Fields = Mapping[str, Field]


class Choice(NamedTuple):
    values: Sequence[str]

    def describe(self) -> str:
        return "one of " + " | ".join(self.values)

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.values)}

    def read(self, given: object) -> str:
        # Models often leave out the examples in brackets.
        spelt = given.strip().lower() if isinstance(given, str) else None
        for value in self.values:
            if spelt in (value.lower(), value.lower().partition(" (")[0]):
                return value
        raise InvalidAnswerError


class Choices(NamedTuple):
    """A set, stored comma-joined in the list's order. The first value stands for the empty set."""

    values: Sequence[str]

    def describe(self) -> str:
        return "a list of any of " + " | ".join(self.values)

    def schema(self) -> dict[str, Any]:
        return _array(Choice(self.values).schema(), len(self.values))

    def read(self, given: object) -> str:
        entries = given.split(",") if isinstance(given, str) else _listed(given)
        chosen = set(map(Choice(self.values).read, entries))
        return ",".join(value for value in self.values[1:] if value in chosen) or self.values[0]


class Text(NamedTuple):
    words: int
    is_optional: bool = False

    def describe(self) -> str:
        return f"at most {self.words} words" + (', or ""' if self.is_optional else "")

    def schema(self) -> dict[str, Any]:
        # A small model fills whatever room it is given.
        return {"type": "string", "maxLength": self.words * _WORD_CHARS}

    def read(self, given: object) -> str:
        if not isinstance(given, (str, type(None))):
            raise InvalidAnswerError
        line = "".join(filter(str.isprintable, " ".join((given or "").split())))
        if not (line or self.is_optional):
            raise InvalidAnswerError
        return line


class Numbers(NamedTuple):
    """An optional list of the numbers under which an item showed its steps."""

    most: int

    def describe(self) -> str:
        return "a list of numbers, or []"

    def schema(self) -> dict[str, Any]:
        return _array({"type": "integer"}, self.most)

    def read(self, given: object) -> list[int]:
        numbers = _listed([] if given is None else given)
        if not all(type(number) is int for number in numbers):
            raise InvalidAnswerError
        return sorted(set(numbers))


class Entries(NamedTuple):
    """A list of objects, each with fields of its own."""

    fields: Fields

    def describe(self) -> str:
        inner = "".join(f"\n  {line}" for line in describe_fields(self.fields))
        return f"a list, often [], of up to {_MOST_ENTRIES} objects with{inner}"

    def schema(self) -> dict[str, Any]:
        return _array(fields_schema(self.fields), _MOST_ENTRIES)

    def read(self, given: object) -> list[Answer]:
        return [read_fields(self.fields, entry) for entry in _listed(given)[:_MOST_ENTRIES]]


def describe_fields(fields: Fields) -> list[str]:
    return [f'"{name}": {field.describe()}' for name, field in fields.items()]


def fields_schema(fields: Fields) -> dict[str, Any]:
    return object_schema({name: field.schema() for name, field in fields.items()})


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Strict structured output wants every property required, and no others allowed."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def read_fields(fields: Fields, given: object) -> Answer:
    if not isinstance(given, dict):
        raise InvalidAnswerError
    return {name: field.read(given.get(name)) for name, field in fields.items()}


def _array(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}


def _listed(given: object) -> list[Any]:
    if not isinstance(given, list):
        raise InvalidAnswerError
    return given
