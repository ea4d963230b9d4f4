"""Archives: files from `agentlog export` that a user has put among the logs.

One holds many sessions, perhaps in UTF-16. Each session is copied into a log of its own, and the
archive is never changed.
"""

from __future__ import annotations

import codecs
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import IO

from agentlog_format import LogReader, SessionStart, encode_record
from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import is_log_name, log_name
from agentlog_query.model.entries import with_full_id
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.copies import is_barred
from agentlog_query.sqlite.index.received import TrackedFiles, mark_received, removal_of_log
from agentlog_query.sqlite.log_folders import LogFolder
from agentlog_writer.home.files import make_private_folder, replacing


def unpack_archives(warehouse: Database, folder: LogFolder) -> set[str]:
    """Give each session in a folder's new archives a log, and return the names of all archives."""
    indexed = warehouse.db.execute(
        "SELECT path FROM log_file WHERE repo_root IS ? AND session_id != ''", (folder.root,)
    )
    logs, names = {path.rpartition("/")[2] for (path,) in indexed}, set()
    tracked = TrackedFiles(folder.written)
    for entry in folder.written_logs():
        if entry.name not in logs or not is_log_name(entry.name):
            with suppress(FileNotFoundError):
                path, status = Path(entry.path), entry.stat()
                state = f"archive {path.as_uri()}"
                size_and_time = f"{status.st_size} {status.st_mtime_ns}"
                if warehouse.state(state) != size_and_time:
                    if not is_archive(path):
                        continue
                    is_received = bool(folder.repository) and entry.name in tracked
                    _unpack(path, folder, is_received=is_received)
                    warehouse.set_state(state, size_and_time)
                names.add(entry.name)
    return names


def is_archive(path: Path) -> bool:
    """Tell whether a file among the logs cannot be read as one session's."""
    with path.open("rb") as stream:
        if _is_utf_16(stream):
            return True
        headers = () if is_log_name(path.name) else _lines_with_header(stream)
        return len({start.session_id for start, _ in headers}) > 1


def _unpack(archive: Path, folder: LogFolder, *, is_received: bool) -> None:
    make_private_folder(folder.indexed)
    with _in_utf_8(archive, folder.indexed) as stream:
        for start, lines in groupby(_lines_with_header(stream), key=lambda pair: pair[0]):
            removal = removal_of_log(folder.home, start)
            with tempfile.TemporaryFile(dir=folder.indexed) as kept:
                checksum = count = 0
                for _, line in lines:
                    checksum = zlib.crc32(line, checksum)
                    if not (removal and is_barred(line, removal)):
                        count += bool(kept.write(line))
                # Named by content: a later export of the session adds a log, and replaces none.
                name = log_name(start.t, start.agent, f"{checksum:08x}-{start.session}")
                path = folder.indexed / name
                if count > 1 and not path.exists():
                    if is_received:
                        mark_received(path)
                    kept.seek(0)
                    with replacing(path) as log:
                        shutil.copyfileobj(kept, log)


def _lines_with_header(stream: IO[bytes]) -> Iterator[tuple[SessionStart, bytes]]:
    """Yield each line with the header that it follows."""
    reader, start, damaged_header = LogReader(), None, b""
    for line, _ in complete_lines(stream):
        is_header = b'"session_start"' in line
        records = reader.decode(line) if is_header or damaged_header else []
        if records and isinstance(records[0], SessionStart):
            start, damaged_header = with_full_id(records[0]), b""
        elif records and damaged_header:
            # What follows a damaged header is no part of the session before it.
            short = f"{zlib.crc32(damaged_header + line):08x}"
            start = with_full_id(SessionStart(t=records[0].t, agent="unknown", session=short))
            yield start, encode_record(start)
            yield start, damaged_header
            damaged_header = b""
        elif is_header and not records:
            damaged_header = line.strip() + b"\n"
        if start and line.strip() and not damaged_header:
            yield start, line.strip() + b"\n"


def _is_utf_16(stream: IO[bytes]) -> bool:
    """Windows PowerShell writes UTF-16 when output is redirected with `>`."""
    opening = stream.read(2)
    stream.seek(0)
    return opening in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@contextmanager
def _in_utf_8(path: Path, scratch: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        if not _is_utf_16(stream):
            yield stream
            return
        with tempfile.TemporaryFile(dir=scratch) as recoded:
            pieces = iter(lambda: stream.read(1 << 20), b"")
            recoded.writelines(map(str.encode, codecs.iterdecode(pieces, "utf-16", "replace")))
            recoded.seek(0)
            yield recoded
