"""How far each source has been captured. The cursor's file is also the source's lock."""

from __future__ import annotations

import os
from collections.abc import Container
from io import FileIO
from typing import Optional

import msgspec

from agentlog_format import SessionStart
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.adapting.stamps import listing
from agentlog_writer.home import Home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.privacy.background_commands import SecretProcesses


class Cursor(msgspec.Struct, omit_defaults=True):
    """Losing a cursor only costs time: the source is read again, and logged records are skipped."""

    # 0 while a pass is appending, so that one which was killed is made again from the start.
    parser_version: int = 0
    # The parser version that the logs agree with. Until it is today's, a pass corrects them.
    logs_version: int = 0
    # The source's fingerprint at the last pass, if that was final.
    fingerprint: str = ""
    state: msgspec.Raw = msgspec.Raw(b"{}")
    starts: dict[str, SessionStart] = {}
    # By session id: the size of each of its logs, by path.
    logs: dict[str, dict[str, int]] = {}
    # By session id: the calls that were logged with no status.
    running: dict[str, set[str]] = {}
    # The sessions that this one copied history from, until it makes a request of its own.
    origins: set[str] = set()
    # By session id, once the source has been read again from its start: the epoch ms of the last
    # logged record, or None until the logs are read. An older backup may end before that time.
    logged_until: dict[str, Optional[int]] = {}
    secret_processes: SecretProcesses = msgspec.field(default_factory=SecretProcesses)
    # By the id of a running call that may commit or push: the folder in which it began.
    call_folders: dict[str, str] = {}
    damaged: int = 0
    # Where the adapter failed on a line. `sync` reads the source again until it no longer does.
    bug: Optional[str] = None

    def logs_are_intact(self) -> bool:
        return all(_has_data_up_to(*log) for logs in self.logs.values() for log in logs.items())

    def log_names(self, session_id: str) -> set[str]:
        return {os.path.basename(path) for path in self.logs.get(session_id, ())}

    def save(self, file: FileIO) -> None:
        content = msgspec.json.encode(self)
        file.seek(0)
        file.write(content)
        file.truncate()


def _has_data_up_to(path: str, size: int) -> bool:
    """A log can be deleted or cut short, and a power cut can leave zeros in place of its end."""
    try:
        with open(path, "rb", buffering=0) as log:
            log.seek(max(size - 1, 0))
            return log.read(1) not in (b"", b"\0") or not size
    except OSError:
        return not size


def decode_cursor(content: bytes) -> Cursor:
    try:
        return msgspec.json.decode(content, type=Cursor)
    except DECODE_ERRORS:
        return Cursor()


def peek_cursor(home: Home, session_id: str) -> Cursor:
    """Return a cursor without taking its lock, or an empty one if it cannot be read."""
    try:
        return decode_cursor(home.cursors.of(session_id).read_bytes())
    except OSError:
        return Cursor()


def restart_all(home: Home) -> None:
    """Have the next pass over each source read it from its start."""
    for entry in listing(home.cursors.folder):
        with FileLock(entry.path) as file:
            msgspec.structs.replace(decode_cursor(file.readall()), parser_version=0).save(file)


def restart_if_logged_in(home: Home, session_id: str, log_names: Container[str]) -> bool:
    """If a source has one of these logs, have its next pass compare them with all that it holds."""
    cursor = peek_cursor(home, session_id)
    names = (name for session in cursor.logs for name in cursor.log_names(session))
    # A cursor that cannot be read may have been damaged with the log.
    if cursor.parser_version and not any(name in log_names for name in names):
        return False
    restart_and_correct(home, session_id)
    return True


def restart_and_correct(home: Home, session_id: str) -> None:
    with FileLock(home.cursors.of(session_id)) as file:
        cursor = decode_cursor(file.readall())
        msgspec.structs.replace(cursor, parser_version=0, logs_version=0).save(file)
