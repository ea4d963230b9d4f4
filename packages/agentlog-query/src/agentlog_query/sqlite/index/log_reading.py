"""Reading a log: its header, and its records from where the indexer left off."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agentlog_format import Record, SessionStart, read_log
from agentlog_format.jsonl import checksum_before, complete_lines
from agentlog_format.layout import is_piece, parse_log_name
from agentlog_query.model.entries import EntryReader, LogEntry, with_full_id
from agentlog_query.model.rows import Row
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.stored_rows import load_rows
from agentlog_writer.home import Home

# A header is the first record, unless a merge or an editor has put something before it.
_RECORDS_SEARCHED = 20


class LogFileRow(Row):
    """A log, and how far it is indexed."""

    TABLE = "log_file"

    path: str
    session_id: str
    repo_root: str | None
    size: int = 0
    modified_ns: int = 0
    indexed_bytes: int = 0
    checksum: int = 0
    damaged_lines: int = 0
    unknown_records: int = 0
    corrections: int = 0
    role: str | None = None

    def source_folder(self, home: Home) -> Path | None:
        """Return the folder of the source that it was imported or pulled from, if it was."""
        is_received = self.path.startswith(f"{home.received.name}/")
        return (home.path / self.path).parent if is_received else None

    def rewind(self) -> None:
        """Have the log read again from its start."""
        self.indexed_bytes = self.checksum = 0
        self.damaged_lines = self.unknown_records = self.corrections = 0

    def new_entries(self, home: Home) -> Iterator[LogEntry]:
        """Yield the records that are not indexed yet. Reading them all updates this row."""
        reader = EntryReader()
        with (home.path / self.path).open("rb", buffering=1 << 18) as stream:
            status = os.fstat(stream.fileno())
            if checksum_before(stream, self.indexed_bytes) != self.checksum:
                self.rewind()
            stream.seek(self.indexed_bytes)
            name = self.path.rpartition("/")[2]
            yield from reader.read(stream, zlib.crc32(name.encode()) if is_piece(name) else 0)
            self.indexed_bytes = reader.offset
            self.checksum = checksum_before(stream, reader.offset)
        self.size, self.modified_ns = status.st_size, status.st_mtime_ns
        self.damaged_lines += reader.damaged
        self.unknown_records += reader.unknown
        self.corrections += reader.corrections

    def has_lost_records(self, home: Home) -> bool:
        """Tell whether the log is gone, or shorter than what was indexed of it."""
        path = home.path / self.path
        return not path.exists() or path.stat().st_size < self.indexed_bytes


def logs_of(warehouse: Database, session_id: str) -> list[LogFileRow]:
    """Return every log that names a session, whether or not its records count."""
    # The home folder's first, as its records are the older.
    where = "session_id = ? ORDER BY repo_root, path"
    return list(load_rows(warehouse.db, LogFileRow, where, session_id))


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from (line for line, _ in complete_lines(stream))


def read_header(path: Path) -> SessionStart | None:
    """Return a log's `session_start` with its full id, or one made from the file's name."""
    first = None
    for record in islice(read_log(path), _RECORDS_SEARCHED):
        if isinstance(record, SessionStart):
            return with_full_id(record)
        first = first or record
    return header_from_name(path.name, first) if first else None


def header_from_name(file_name: str, first: Record) -> SessionStart:
    """Return a header for a log that has none, and starts with the record `first`."""
    name, stem = parse_log_name(file_name), Path(file_name).stem
    agent, short = (name.agent or "unknown", name.short_id) if name else ("unknown", stem)
    return with_full_id(SessionStart(t=first.t, agent=agent, session=short))
