"""The fields of an answer: how each is put to the model, and what is accepted for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Optional, Protocol

import msgspec

TEXT_CHARS = 200
_WORD_CHARS = 12
_MOST_ENTRIES = 4
# In msgspec 0.20, the last release for Python 3.9, its error is not yet a ValueError.
INVALID = (ValueError, msgspec.ValidationError)

Answer = dict[str, Any]


class Field(Protocol):
    # The values that fit, in words and as JSON Schema.
    description: str
    schema: dict[str, Any]

    def read(self, given: object) -> Any:
        """Return the value as it is stored. Raise one of `INVALID` if it does not fit."""


Fields = Mapping[str, Field]


class Choice(Field):
    def __init__(self, values: Sequence[str]) -> None:
        self.values = values
        self.description = "one of " + " | ".join(values)
        self.schema = {"type": "string", "enum": list(values)}

    def read(self, given: object) -> str:
        # Models often leave out the examples in brackets.
        spelt = msgspec.convert(given, str).strip().lower()
        for value in self.values:
            if spelt in (value.lower(), value.lower().partition(" (")[0]):
                return value
        raise ValueError("not one of the choices")


class Choices(Choice):
    """A set, stored comma-joined in the list's order. The first value stands for the empty set."""

    def __init__(self, values: Sequence[str]) -> None:
        super().__init__(values)
        self.description = "a list of any of " + " | ".join(values)
        self.schema = _array(self.schema, len(values))

    def read(self, given: object) -> str:
        entries = given.split(",") if isinstance(given, str) else msgspec.convert(given, list)
        chosen = set(map(super().read, entries))
        return ",".join(value for value in self.values[1:] if value in chosen) or self.values[0]


class Text(Field):
    def __init__(self, words: int, is_optional: bool = False) -> None:
        self.is_optional = is_optional
        self.description = f"at most {words} words" + (', or ""' if is_optional else "")
        # A small model fills whatever room it is given.
        self.schema = {"type": "string", "maxLength": words * _WORD_CHARS}

    def read(self, given: object) -> str:
        words = (msgspec.convert(given, Optional[str]) or "").split()
        line = "".join(filter(str.isprintable, " ".join(words)))
        if not (line or self.is_optional):
            raise ValueError("no text")
        return line


class Numbers(Field):
    """An optional list of the numbers under which an item showed its steps."""

    def __init__(self, most: int) -> None:
        self.description = "a list of numbers, or []"
        self.schema = _array({"type": "integer"}, most)

    def read(self, given: object) -> list[int]:
        return sorted(msgspec.convert(given, Optional[set[int]]) or ())


class Entries(Field):
    """A list of objects, each with fields of its own."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        inner = "".join(f"\n  {line}" for line in describe_fields(fields))
        self.description = f"a list, often [], of up to {_MOST_ENTRIES} objects with{inner}"
        self.schema = _array(fields_schema(fields), _MOST_ENTRIES)

    def read(self, given: object) -> list[Answer]:
        entries = msgspec.convert(given, list)[:_MOST_ENTRIES]
        return [read_fields(self.fields, msgspec.convert(entry, dict)) for entry in entries]


def describe_fields(fields: Fields) -> list[str]:
    return [f'"{name}": {field.description}' for name, field in fields.items()]


def fields_schema(fields: Fields) -> dict[str, Any]:
    return object_schema({name: field.schema for name, field in fields.items()})


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Strict structured output wants every property required, and no others allowed."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def read_fields(fields: Fields, given: Mapping[str, object]) -> Answer:
    return {name: field.read(given.get(name)) for name, field in fields.items()}


def _array(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}
