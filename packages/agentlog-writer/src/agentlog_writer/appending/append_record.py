"""Appending one record to a log of the caller's choosing."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from agentlog_format import Record
from agentlog_format.times import now
from agentlog_writer.appending.named_log import NamedLog
from agentlog_writer.appending.validation import (
    json_fields,
    retry_without_surrogates,
)
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.home import Home, default_home


def append_record(path: str | os.PathLike[str], record: Record | Mapping[str, Any]) -> None:
    """Append one record to a log: checked, redacted, locked and flushed.

    The config is that of the repository around `path`. In a mapping, `v` and `t` may be left out,
    and fields and types of your own are kept. Nothing is written for a repository that has been
    stopped, or a session that has been forgotten.

    >>> append_record(path, {"type": "user_msg", "content": "add a login page"})
    """
    path = os.fspath(path)
    log = _open_log(default_home(), path, "" if os.path.isabs(path) else os.getcwd())
    given = record if isinstance(record, Mapping) else json_fields(record)
    if not isinstance(given.get("type"), str):
        raise InvalidRecordError('a record needs a "type", such as "user_msg"')
    retry_without_surrogates(log.write, {"v": 1, "t": now(), **given})


@lru_cache(maxsize=64)
def _open_log(home: Home, path: str, cwd: str) -> NamedLog:
    return NamedLog(home, os.path.normpath(os.path.join(cwd, path)))
