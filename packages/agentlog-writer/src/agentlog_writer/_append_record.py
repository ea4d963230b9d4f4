"""Appending one record to a log of the caller's choosing."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, get_args

import msgspec

from agentlog_format import Record
from agentlog_format.times import now
from agentlog_writer.checkouts import find_checkout
from agentlog_writer.config import global_config_path, load_config, repository_config_path
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.locks import append_lines
from agentlog_writer.policy import Policy

_SHAPES = {shape.__struct_config__.tag: shape for shape in get_args(Record)}
# Names that callers give to tool output in fields of their own.
_OUTPUT_FIELDS = ("content", "output", "stdout", "stderr")


def append_record(path: str | os.PathLike[str], record: Record | Mapping[str, Any]) -> None:
    """Append one record to a log: checked, redacted, locked and flushed.

    The config is that of the repository around `path`. In a mapping, `v` and `t` may be left out,
    and fields and types of your own are kept.

    >>> append_record(path, {"type": "user_msg", "content": "add a login page"})
    """
    path = os.path.abspath(path)
    policy = _current_policy(os.path.dirname(path))
    if line := _admitted_line(record, policy):
        append_lines(path, policy.clean([line])[0])


def checked_record(fields: Mapping[str, Any]) -> Record:
    """Return the record that fields describe, or raise InvalidRecordError."""
    try:
        record: Record = msgspec.convert(fields, _SHAPES[fields["type"]])
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"not a valid {fields['type']} record: {error}") from None
    except UnicodeEncodeError:
        return checked_record(without_surrogates(fields))
    return record


def _admitted_line(given: Record | Mapping[str, Any], policy: Policy) -> bytes | None:
    fields = {"v": 1, "t": now(), **(given if isinstance(given, Mapping) else _fields_of(given))}
    kind = fields.get("type")
    if not isinstance(kind, str):
        raise InvalidRecordError('a record needs a "type", such as "user_msg"')
    if kind in _SHAPES:
        record = checked_record(fields)
        if not policy.admit(record):
            return None
        dropped = record.__struct_fields__
        if kind.startswith("tool_") and not policy.config.log_tool_results:
            dropped += _OUTPUT_FIELDS
        extra = {name: value for name, value in fields.items() if name not in dropped}
        fields = {**_fields_of(record), **extra}
    try:
        return msgspec.json.encode(fields) + b"\n"
    except UnicodeEncodeError:
        return msgspec.json.encode(without_surrogates(fields)) + b"\n"
    except (TypeError, RecursionError) as error:
        raise InvalidRecordError(f"a {kind} record must hold only JSON values: {error}") from None


def _fields_of(record: Record) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = msgspec.to_builtins(record)
    except (TypeError, RecursionError) as error:
        raise InvalidRecordError(f"a record must hold only JSON values: {error}") from None
    return fields


def without_surrogates(fields: Mapping[str, Any]) -> Any:
    """Python strings can hold lone surrogates, from undecodable output; UTF-8 cannot."""
    text = json.dumps(msgspec.to_builtins(fields), ensure_ascii=False)
    return json.loads(text.encode("utf-8", "replace"))


def _current_policy(folder: str) -> Policy:
    root = _root_of(folder)
    configs = (global_config_path(), *([repository_config_path(root)] if root else []))
    return _policy(root, tuple(map(_version_of, configs)))


@lru_cache(maxsize=64)
def _root_of(folder: str) -> str | None:
    checkout = find_checkout(folder)
    return checkout.root if checkout else None


@lru_cache(maxsize=64)
def _policy(root: str | None, config_versions: object) -> Policy:
    return Policy(load_config(root))


def _version_of(path: os.PathLike[str]) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return path
    return path, status.st_mtime_ns, status.st_size
