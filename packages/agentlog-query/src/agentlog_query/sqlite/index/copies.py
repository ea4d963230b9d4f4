"""Private copies of repositories' logs. They only grow, whatever git does to the originals."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from agentlog_format import LogReader, SessionStart, read_log
from agentlog_format.jsonl import checksum_before, complete_lines
from agentlog_format.layout import is_piece, list_logs
from agentlog_format.times import to_ms
from agentlog_query.sqlite.index.log_reading import lines_of, read_header
from agentlog_query.sqlite.index.received import (
    TrackedFiles,
    is_received,
    mark_received,
    removal_of_log,
    session_folder,
)
from agentlog_query.sqlite.log_folders import LogFolder
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home.authorship import (
    correction_key,
    corrections_written_here,
    was_written_here,
)
from agentlog_writer.home.files import DamagedStateError, open_private
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.removals import Removal

# A copy has its original's modification time once it is up to date. This time marks it damaged.
_DAMAGED_NS = 0


def update_copies(folder: LogFolder, archives: set[str]) -> None:
    """Bring the copy of each of a repository's logs up to date."""
    copies = {entry.name: entry.stat() for entry in list_logs(folder.indexed)}
    logs = [entry for entry in folder.written_logs() if entry.name not in archives]
    tracked = TrackedFiles(folder.written)
    for name in {entry.name for entry in logs} - copies.keys():
        if not was_written_here(folder.indexed / name) and name in tracked:
            mark_received(folder.indexed / name)
    for entry in logs:
        # `git checkout` can take a log away at any moment. If the record of its session's removal
        # is damaged, the log is not copied until that is repaired.
        with suppress(FileNotFoundError, DamagedStateError):
            status, copy = entry.stat(), copies.get(entry.name)
            if copy and copy.st_mtime_ns == status.st_mtime_ns and copy.st_size >= status.st_size:
                continue
            if not _is_intact_own_piece(folder.indexed / entry.name):
                _update_copy(folder, entry.name, status.st_mtime_ns, tracked)


def _is_intact_own_piece(copy: Path) -> bool:
    """Its original was made from it. A checkout could only bring back what `redact` removed."""
    is_own_piece = is_piece(copy.name) and copy.exists() and was_written_here(copy)
    return is_own_piece and copy.stat().st_mtime_ns != _DAMAGED_NS


def compare_with_original_again(copy: Path) -> None:
    """Have the next update add to a damaged copy each line that only its original has."""
    os.utime(copy, ns=(_DAMAGED_NS, _DAMAGED_NS))


def restore_originals(folder: LogFolder, names: Container[str]) -> None:
    """Append to each of these logs what a power cut took from it, if its copy still has that."""
    if not folder.repository:
        return
    pieces = Pieces(folder.home, folder.repository)
    for entry in folder.written_logs():
        original, copy = Path(entry.path), folder.indexed / entry.name
        # A log that is read-only, or that git may track, keeps its damage. The copy has it all.
        with suppress(OSError, LockTimeoutError):
            if entry.name not in names or is_piece(entry.name):
                continue
            if _is_own(folder, copy) and not pieces.are_needed(entry.name):
                with folder_lock(folder.written):
                    if lost := _lost_lines(original, copy):
                        append_locked(original, lost)


def _lost_lines(original: Path, copy: Path) -> bytes:
    """A power cut leaves zeros in place of the data. Other differences are git's doing."""
    if not any(b"\0" in line for line in lines_of(original)):
        return b""
    held = {hash(line.strip()) for line in lines_of(original)}
    intact = (line for line in lines_of(copy) if b"\0" not in line)
    return b"".join(line for line in intact if hash(line.strip()) not in held)


def _is_own(folder: LogFolder, copy: Path) -> bool:
    # The copy's header comes first, as a commit can change the original's.
    header = read_header(copy) or read_header(folder.written / copy.name)
    ran_in = session_folder(header, all_moves(folder.home)) if header else None
    return not is_received(copy, str(folder.root), ran_in)


def _update_copy(folder: LogFolder, name: str, modified_ns: int, tracked: TrackedFiles) -> None:
    original, path = folder.written / name, folder.indexed / name
    header = read_header(original)
    removal = removal_of_log(folder.home, header) if header else None
    if removal and is_wholly_barred(original, removal):
        return
    with original.open("rb") as source, open(open_private(path, os.O_APPEND), "r+b") as copy:
        size = copy.seek(0, os.SEEK_END)
        was_appended_to = size and checksum_before(source, size) == checksum_before(copy, size)
        is_intact = os.fstat(copy.fileno()).st_mtime_ns != _DAMAGED_NS
        if was_appended_to and is_intact and not removal and _ends_a_line(copy):
            lines: Iterator[bytes] = (line for line, _ in complete_lines(source))
        else:
            lines = _missing_lines(source, copy)
        for line in _without_foreign_corrections(lines, folder, path, tracked):
            if not (removal and is_barred(line, removal)):
                copy.write(line if line.endswith(b"\n") else line + b"\n")
    os.utime(path, ns=(modified_ns, modified_ns))


def _without_foreign_corrections(
    lines: Iterable[bytes], folder: LogFolder, copy: Path, tracked: TrackedFiles
) -> Iterator[bytes]:
    """Anyone's commit can add corrections to the user's own log. Keep only those written here."""
    own_keys = cache(lambda: corrections_written_here(copy))
    is_own_committed_log = cache(lambda: _is_own(folder, copy) and copy.name in tracked)
    for line in lines:
        # JSON can spell a field's name with escapes.
        records = LogReader().decode(line) if b"revision" in line or b"\\u00" in line else ()
        keys = {correction_key(record) for record in records if record.revision}
        if not (keys and keys - own_keys() and is_own_committed_log()):
            yield line


def _ends_a_line(stream: IO[bytes]) -> bool:
    stream.seek(-1, os.SEEK_END)
    return stream.read(1) == b"\n"


def _missing_lines(source: IO[bytes], copy: IO[bytes]) -> Iterator[bytes]:
    """Yield what the copy lacks of an original that a merge or a checkout has rewritten."""
    copy.seek(0)
    held: Counter[int] = Counter()
    line, end = b"\n", 0
    for line, end in complete_lines(copy):  # noqa: B007
        held[hash(line.strip())] += 1
    # A run that was killed leaves half a line, which the original has whole.
    copy.truncate(end)
    if not line.endswith(b"\n"):
        yield b"\n"
    source.seek(0)
    for line, _ in complete_lines(source):
        key = hash(line.strip())
        held[key] -= 1
        if held[key] < 0 and line.strip():
            yield line


def is_wholly_barred(path: Path, removal: Removal) -> bool:
    """Tell whether a removal leaves nothing of a log but its header."""
    return all(isinstance(r, SessionStart) or removal.bars(to_ms(r.t)) for r in read_log(path))


def is_barred(line: bytes, removal: Removal) -> bool:
    """Tell whether a removal covers a line. The header stays, as does what came after a prune."""
    records = LogReader().decode(line)
    return not any(isinstance(r, SessionStart) or not removal.bars(to_ms(r.t)) for r in records)
