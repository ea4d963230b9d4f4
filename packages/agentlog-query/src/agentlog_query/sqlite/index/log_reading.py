"""Reading a log from where the indexer left it."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator

from agentlog_format import LogReader, Record
from agentlog_format.corrections import Version, corrected
from agentlog_format.jsonl import checksum_before, complete_lines
from agentlog_query.model.rows import LogFileRow
from agentlog_writer.home import Home

# A record, its id or one made from its place in the log, and the length of its line.
Entry = tuple[Record, str, int]


def new_entries(home: Home, log: LogFileRow) -> Iterator[Entry]:
    """Yield the records that are not indexed yet. Reading them all brings `log` up to date."""
    reader = LogReader()
    with (home.path / log.path).open("rb", buffering=1 << 18) as stream:
        status = os.fstat(stream.fileno())
        if checksum_before(stream, log.indexed_bytes) != log.checksum:
            log.forget_progress()
        offset = stream.seek(log.indexed_bytes)
        for line, end in complete_lines(stream, offset):
            for index, record in enumerate(reader.decode(line)):
                if record.id is None:
                    yield record, f"{offset}-{index}-{zlib.crc32(line.strip()):x}", len(line)
                else:
                    log.corrections += record.revision > 0
                    yield record, record.id, len(line)
            offset = end
        log.indexed_bytes, log.checksum = offset, checksum_before(stream, offset)
    log.size, log.modified_ns = status.st_size, status.st_mtime_ns
    log.damaged_lines += reader.damaged
    log.unknown_records += reader.unknown


def with_corrections(entries: Iterable[Entry]) -> list[Entry]:
    return corrected(entries, lambda entry: Version.of(entry[0]))


def skip_entries(home: Home, log: LogFileRow) -> None:
    """Note a log's size and damage, without indexing it."""
    for _ in new_entries(home, log):
        pass


def still_has_what_was_indexed(home: Home, log: LogFileRow) -> bool:
    path = home.path / log.path
    return path.exists() and path.stat().st_size >= log.indexed_bytes
