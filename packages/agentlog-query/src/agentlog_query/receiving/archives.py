"""Reading an archive from `agentlog export`, or a single log, however it was saved."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import IO, Any

from agentlog_format import LogReader, SessionStart, encode_record
from agentlog_format.jsonl import MAX_LINE_BYTES
from agentlog_query.model.entries import with_full_id
from agentlog_query.sqlite.index.log_reading import header_from_name
from agentlog_writer.errors import AgentlogError

# A shell may have saved a few lines of other output before the first header.
_LINES_SEARCHED = 20
# Logs compress to about a tenth. A file that unpacks to far more was made to fill the disk.
_MAX_EXPANSION, _ALWAYS_UNPACKED_BYTES = 200, 32 << 20
_EXPORT_AGAIN = "only what `agentlog export --format json` writes can be imported"
_SYNC = "`agentlog sync --from HOME` reads those, from a copy of the user's home folder"
# By how a file starts: what it is, and what to do about that.
_OTHER_FORMATS = (
    (
        r"(?s)PK\x03\x04|.{0,257}ustar|BZh\d|.7zXZ\0|\(./.|7z..'\x1c",
        "packed; unpack it, and import the archive or the .agentlog folder in it",
    ),
    (r"SQLite format", "a database; import the whole .agentlog folder that it is in"),
    (r"(?i)\s*<(?:!doctype|html)", f"an HTML page; {_EXPORT_AGAIN}"),
    (r"\s*#+ ", f"Markdown; {_EXPORT_AGAIN}"),
    (
        r'(?s)(?:\[\s*\{|\{\n).*"session_start"',
        "JSON, not JSON Lines; `jq -c` turns it back (`jq -c '.[]'` for an array)",
    ),
    (
        r'(?s)\s*\{.*"(?:sessionId|sessionID|session_meta|leafUuid|messageId|instructions)"',
        f"an agent's own transcript; {_SYNC}",
    ),
)


class UnreadableArchiveError(AgentlogError):
    """Raised when a file is no archive, or cannot be read to its end."""


class Archive:
    """The sessions in a stream, which need not be seekable. `name` is for messages."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._name = name
        self._file = _Counted(stream)
        self.damaged = 0

    @property
    def bytes_read(self) -> int:
        return self._file.count

    def sessions(self) -> Iterator[tuple[SessionStart, Iterator[bytes]]]:
        """Yield each header with its lines, which must be used before the next is asked for."""
        for header, pairs in groupby(self._with_headers(self._lines()), key=lambda pair: pair[0]):
            yield header, (line for _, line in pairs)

    def _lines(self) -> Iterator[bytes]:
        stream = io.BufferedReader(self._file)
        try:
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(_Counted(gzip.GzipFile(fileobj=stream), self._file))
            # Windows PowerShell writes UTF-16 when output is redirected with `>`.
            text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "replace")
            while line := text.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    self.damaged += 1
                    while line and not line.endswith("\n"):
                        line = text.readline(1 << 20)
                elif not line.isspace():
                    yield line.strip().encode() + b"\n"
        except (EOFError, zlib.error, gzip.BadGzipFile):
            cause = "is cut short or damaged, so only its start was imported; copy it again"
            raise UnreadableArchiveError(f"{self._name} {cause}") from None
        except OverflowError:
            cause = f"unpacks to over {_MAX_EXPANSION} times its size; if it should, unpack it"
            raise UnreadableArchiveError(f"{self._name} {cause}") from None

    def _with_headers(self, lines: Iterator[bytes]) -> Iterator[tuple[SessionStart, bytes]]:
        """Yield each line with the header that it follows."""
        opening = list(islice(lines, _LINES_SEARCHED))
        header, reader = self._header_if_missing(opening), LogReader()
        damaged_header = b""
        for line in chain(opening, lines):
            may_be_header = b'"session_start"' in line
            records = reader.decode(line) if may_be_header or damaged_header else []
            if may_be_header and not records:
                self.damaged, damaged_header = self.damaged + 1, line
            elif not records and (damaged_header or not header):
                self.damaged += 1
            elif header and not records:
                yield header, line
            # Joining two files with `cat` can put a header on the last line of another session.
            for record in records:
                if isinstance(record, SessionStart):
                    found = with_full_id(record)
                    header = header if header and header.session_id == found.session_id else found
                elif damaged_header or not header:
                    # What follows a damaged header is no part of the session before it.
                    short = f"{zlib.crc32(damaged_header + line):08x}"
                    header = with_full_id(SessionStart(t=record.t, agent="unknown", session=short))
                damaged_header = b""
                yield header, line if len(records) == 1 else encode_record(record)

    def _header_if_missing(self, opening: list[bytes]) -> SessionStart | None:
        """Another tool's log may have no header. Raise if the lines are no log at all."""
        reader = LogReader()
        records = [record for line in opening for record in reader.decode(line)]
        text = b"".join(line[:4096] for line in opening).decode("utf-8", "replace")
        other = next((what for start, what in _OTHER_FORMATS if re.match(start, text)), None)
        # A file of another kind, such as a tar file, can have lines of a log in it.
        if not records or (other and not text.startswith('{"')):
            unknown = f"no archive; {_EXPORT_AGAIN}" if text else "empty"
            if '"session_start"' in text:
                cause = reader.last_reason or "a later format"
                unknown = f"an archive that cannot be read ({cause}); export it again"
            raise UnreadableArchiveError(f"{self._name} is {other or unknown}")
        if any(b'"session_start"' in line for line in opening[:2]):
            return None
        if any(isinstance(record, SessionStart) for record in records):
            return None
        return header_from_name(re.split(r"[/\\]", self._name)[-1], records[0])


class _Counted(io.RawIOBase):
    """Counts what is read. Raises OverflowError if that is far more than was read of `packed`."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, packed: _Counted | None = None) -> None:
        self._stream, self._packed = stream, packed
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        if self._packed and self.count > max(
            _ALWAYS_UNPACKED_BYTES, _MAX_EXPANSION * self._packed.count
        ):
            raise OverflowError
        return len(data)
