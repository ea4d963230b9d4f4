"""Finding a secret file's content in shell output that release 0.1 stored.

That release logged the output of a typed shell line as injected text, and could miss which line
had printed it. The output follows the line's record, and has either that record's id with a
suffix or a tag at its start.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from agentlog_writer.privacy.secret_files.commands import names_secret_file
from agentlog_writer.privacy.secret_files.names import WITHHELD


class _OutputFinder:
    """Must be shown a session's texts in order."""

    def __init__(self) -> None:
        self._command_id, self._command = "", ""

    def shows_secret_file(self, record_id: str, text: str) -> bool:
        if record_id == f"{self._command_id}:output" or text.startswith("<bash-std"):
            return bool(text) and text != WITHHELD and names_secret_file(self._command)
        if text.startswith("!"):
            self._command_id, self._command = record_id, text[1:]
        return False


def withhold_from_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield one line for each line of a log, with such output replaced."""
    finder = _OutputFinder()
    for line in lines:
        record = _harness_message(line)
        if record and finder.shows_secret_file(str(record.get("id")), str(record["content"])):
            yield msgspec.json.encode({**record, "content": WITHHELD}) + b"\n"
        else:
            yield line


def withhold_from_rows(db: sqlite3.Connection, session_id: str) -> None:
    """Do the same for a session whose log is gone."""
    finder = _OutputFinder()
    query = "SELECT rowid, record_id, text FROM part WHERE session_id = ? ORDER BY rowid"
    found = [
        (WITHHELD, rowid)
        for rowid, record_id, text in db.execute(query, (session_id,))
        if text and finder.shows_secret_file(str(record_id), text)
    ]
    db.executemany("UPDATE part SET text = ? WHERE rowid = ?", found)


def _harness_message(line: bytes) -> dict[str, Any] | None:
    if b'"harness_msg"' not in line:
        return None
    try:
        record = msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return record if record.get("type") == "harness_msg" and "content" in record else None
