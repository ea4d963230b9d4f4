"""A log's records as the model takes them: each with an id, and with corrections applied."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from typing import IO

from msgspec.structs import replace

from agentlog_format import LogReader, Record, SessionStart
from agentlog_format.corrections import Version, corrected
from agentlog_format.ids import full_id
from agentlog_format.jsonl import complete_lines

# A record, its id or else one made from its place in the log, and the length of its line.
LogEntry = tuple[Record, str, int]


class EntryReader(LogReader):
    """Reads a log's entries, and keeps the offset reached and the number of corrections."""

    offset = corrections = 0

    def read(self, stream: IO[bytes], seed: int = 0) -> Iterator[LogEntry]:
        """Yield the entries of each complete line, from where the stream stands.

        `seed` tells apart equal lines without an id that have the same place in two pieces.
        """
        self.offset = stream.tell()
        for line, end in complete_lines(stream, self.offset):
            for index, record in enumerate(self.decode(line)):
                if record.id is None:
                    checksum = zlib.crc32(line.strip(), seed)
                    yield record, f"{self.offset}-{index}-{checksum:x}", len(line)
                else:
                    self.corrections += record.revision > 0
                    yield record, record.id, len(line)
            self.offset = end


def with_corrections(entries: Iterable[LogEntry]) -> list[LogEntry]:
    return corrected(entries, lambda entry: Version.of(entry[0]))


def corrected_session(
    header: SessionStart, entries: Iterable[LogEntry]
) -> tuple[SessionStart, list[LogEntry]]:
    """Apply corrections to a whole session. If only headers are left, no entry is returned."""
    entries = with_corrections(entries)
    headers = [with_full_id(record) for record, _, _ in entries if type(record) is SessionStart]
    if headers and headers[0].session_id == header.session_id:
        header = headers[0]
    return header, entries if len(entries) > len(headers) else []


def with_full_id(header: SessionStart) -> SessionStart:
    """Other tools may leave out `session_id`, or give it without the agent's prefix."""
    session_id = header.session_id
    if not (session_id and session_id.startswith(f"{header.agent}:")):
        session_id = full_id(header.agent, session_id or header.session)
    return replace(header, session_id=session_id)
