"""Checking the fields that a caller gives to `Session` or `append_record`."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_args

import msgspec

from agentlog_format import Record
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.privacy.config import Config

Fields = TypeVar("Fields")
Result = TypeVar("Result")

_CLASSES = {each.__struct_config__.tag: each for each in get_args(Record)}
# By record type, the fields that the format defines.
FIELD_NAMES = {tag: frozenset(("type", *each.__struct_fields__)) for tag, each in _CLASSES.items()}
# Names that callers give to tool output in fields of their own.
_OUTPUT_FIELDS = {"content", "output", "stdout", "stderr"}


def checked_record(fields: Mapping[str, Any]) -> Record:
    """Return the record that fields describe, or raise InvalidRecordError."""
    try:
        record: Record = msgspec.convert(fields, _CLASSES[fields["type"]])
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"not a valid {fields['type']} record: {error}") from None
    return record


def own_fields(fields: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """Return the fields that the format does not define, and that the config allows."""
    known = FIELD_NAMES[fields["type"]]
    if fields["type"].startswith("tool_") and not config.logs_all_output:
        known |= _OUTPUT_FIELDS
    return {name: value for name, value in fields.items() if name not in known}


def json_fields(record: object) -> dict[str, Any]:
    """Return a record's fields as plain JSON values, or raise InvalidRecordError."""
    try:
        fields: dict[str, Any] = msgspec.to_builtins(record)
    except (TypeError, RecursionError) as error:
        raise InvalidRecordError(f"a record must hold only JSON values: {error}") from None
    return fields


def retry_without_surrogates(use: Callable[[Fields], Result], fields: Fields) -> Result:
    """Return `use(fields)`. If some text cannot be encoded, mend it and call `use` again.

    Python strings can hold lone surrogates, from undecodable output; UTF-8 cannot.
    """
    try:
        return use(fields)
    except UnicodeEncodeError:
        text = json.dumps(json_fields(fields), ensure_ascii=False)
        return use(json.loads(text.encode("utf-8", "replace")))
