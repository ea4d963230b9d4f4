"""How far each source has been captured. The cursor's file is also the source's lock."""

from __future__ import annotations

import os
from io import FileIO
from pathlib import Path
from typing import Optional

import msgspec

from agentlog_format import SessionStart
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_format.layout import home_folder
from agentlog_hooks.stamps import size_of
from agentlog_writer.files import file_key


class Cursor(msgspec.Struct, omit_defaults=True):
    """Losing one costs time only: the source is read again, and what is logged is skipped."""

    # 0 while a pass is appending, so that one which was killed is made again from the start.
    parser_version: int = 0
    # Of the source, as of the last final pass.
    fingerprint: str = ""
    state: msgspec.Raw = msgspec.Raw(b"{}")
    starts: dict[str, SessionStart] = {}
    # By session id: the size of each of its logs, by path.
    logs: dict[str, dict[str, int]] = {}
    # By session id: the calls that were logged with no status.
    running: dict[str, set[str]] = {}
    # The sessions that this one copied history from, until it makes a request of its own.
    origins: set[str] = set()
    # By session id, once the source was read again from its start: the epoch ms up to which the
    # logs may be ahead of it, as they are of an older backup. None until they have been read.
    logged_until: dict[str, Optional[int]] = {}
    damaged: int = 0

    def logs_are_whole(self) -> bool:
        return all(
            size_of(path) >= size for logs in self.logs.values() for path, size in logs.items()
        )

    def log_names(self, session_id: str) -> set[str]:
        return {os.path.basename(path) for path in self.logs.get(session_id, ())}

    def save(self, file: FileIO) -> None:
        content = msgspec.json.encode(self)
        file.seek(0)
        file.write(content)
        file.truncate()


def cursor_path(session_id: str) -> Path:
    return home_folder() / "cursors" / file_key(session_id)


def decode_cursor(content: bytes) -> Cursor:
    try:
        return msgspec.json.decode(content, type=Cursor)
    except DECODE_ERRORS:
        return Cursor()


def peek_cursor(session_id: str) -> Cursor:
    """Return another session's cursor, without its lock; an empty one if it cannot be read."""
    try:
        return decode_cursor(cursor_path(session_id).read_bytes())
    except OSError:
        return Cursor()
