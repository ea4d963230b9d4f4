"""Appending one record to a log of the caller's choosing."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple, get_args

import msgspec

from agentlog_format import Event, Record
from agentlog_format.jsonl import MAX_DEPTH, within_depth
from agentlog_format.times import now
from agentlog_writer.appending.own_log import OwnLog
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.config import load_config, repository_config_path
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.restrictions import recent_restrictions
from agentlog_writer.privacy.policy import Policy

_SHAPES = {shape.__struct_config__.tag: shape for shape in get_args(Record)}
# Names that callers give to tool output in fields of their own.
_OUTPUT_FIELDS = ("content", "output", "stdout", "stderr")


class _Surroundings(NamedTuple):
    path: str
    folder: str
    root: str | None
    configs: tuple[str, ...]
    own: OwnLog


def append_record(path: str | os.PathLike[str], record: Record | Mapping[str, Any]) -> None:
    """Append one record to a log: checked, redacted, locked and flushed.

    The config is that of the repository around `path`. In a mapping, `v` and `t` may be left out,
    and fields and types of your own are kept. Nothing is written for a repository that has been
    stopped, or a session that has been forgotten.

    >>> append_record(path, {"type": "user_msg", "content": "add a login page"})
    """
    path, home = os.fspath(path), default_home()
    log = _surroundings(home, path, "" if os.path.isabs(path) else os.getcwd())
    policy = _policy(home, log.root, *map(_version_of, log.configs))
    fields = {"v": 1, "t": now(), **(record if isinstance(record, Mapping) else _fields_of(record))}
    if not isinstance(fields.get("type"), str):
        raise InvalidRecordError('a record needs a "type", such as "user_msg"')
    known = checked_record(fields) if fields["type"] in _SHAPES else None
    log.own.note(known)
    # Of a record of the caller's own type, only the time of writing is known.
    judged = known or Event(t=now(), kind="unknown")
    if (restrictions := recent_restrictions(home)) and not log.own.admits(judged, restrictions):
        return
    if line := _admitted_line(fields, known, policy):
        (line,) = policy.clean([line])
        with folder_lock(log.folder):
            if not log.own.is_removed(judged.t):
                append_locked(log.path, line)


def checked_record(fields: Mapping[str, Any]) -> Record:
    """Return the record that fields describe, or raise InvalidRecordError."""
    try:
        record: Record = msgspec.convert(fields, _SHAPES[fields["type"]])
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"not a valid {fields['type']} record: {error}") from None
    except UnicodeEncodeError:
        return checked_record(without_surrogates(fields))
    return record


def _admitted_line(fields: dict[str, Any], record: Record | None, policy: Policy) -> bytes | None:
    kind = fields["type"]
    if record:
        if not policy.admit(record):
            return None
        dropped = record.__struct_fields__
        if kind.startswith("tool_") and not policy.config.log_tool_results:
            dropped += _OUTPUT_FIELDS
        extra = {name: value for name, value in fields.items() if name not in dropped}
        fields = {**_fields_of(record), **extra}
    if not record or len(extra) > 1:
        fields = within_depth(_fields_of(fields), MAX_DEPTH + 1)
    try:
        return msgspec.json.encode(fields) + b"\n"
    except UnicodeEncodeError:
        return msgspec.json.encode(without_surrogates(fields)) + b"\n"
    except (TypeError, RecursionError) as error:
        raise InvalidRecordError(f"a {kind} record must hold only JSON values: {error}") from None


def _fields_of(record: object) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = msgspec.to_builtins(record)
    except (TypeError, RecursionError) as error:
        raise InvalidRecordError(f"a record must hold only JSON values: {error}") from None
    return fields


def without_surrogates(fields: Mapping[str, Any]) -> Any:
    """Python strings can hold lone surrogates, from undecodable output; UTF-8 cannot."""
    text = json.dumps(msgspec.to_builtins(fields), ensure_ascii=False)
    return json.loads(text.encode("utf-8", "replace"))


@lru_cache(maxsize=64)
def _surroundings(home: Home, path: str, cwd: str) -> _Surroundings:
    path = os.path.normpath(os.path.join(cwd, path))
    folder = os.path.dirname(path)
    checkout = find_checkout(home, folder)
    root = checkout.root if checkout else None
    configs = (home.config, *([repository_config_path(root)] if root else []))
    return _Surroundings(path, folder, root, tuple(map(str, configs)), OwnLog(home, path))


@lru_cache(maxsize=64)
def _policy(home: Home, root: str | None, *config_versions: object) -> Policy:
    return make_policy(home, load_config(home, root))


def _version_of(path: str) -> object:
    # Asking is cheaper than catching the error, and many users have no config.
    if not os.access(path, os.F_OK):
        return path
    status = os.stat(path)
    return path, status.st_mtime_ns, status.st_size
