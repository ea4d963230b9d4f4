"""Reading what is new in logs into the warehouse, a few megabytes per transaction."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from agentlog_format import LogReader, SessionStart
from agentlog_format.ids import native_id
from agentlog_format.jsonl import checksum_before, complete_lines
from agentlog_format.layout import home_folder, list_logs
from agentlog_format.times import to_ms
from agentlog_query import derived
from agentlog_query.index.archives import unpack_archives
from agentlog_query.index.copies import update_copies
from agentlog_query.index.forks import overlapping_family
from agentlog_query.index.log_header import owning_repository, read_header
from agentlog_query.index.rows import LogFileRow, SessionRow
from agentlog_query.index.session_builder import SessionBuilder
from agentlog_query.log_folders import LOGS_OF_SESSION, LogFolder
from agentlog_query.schema import TABLES
from agentlog_query.warehouse import Warehouse
from agentlog_writer.files import DamagedStateError
from agentlog_writer.moves import all_moves, moved_path
from agentlog_writer.removals import Removal, find_removal

# Short enough that another writer waits for well under a second.
TRANSACTION_BYTES = 4 * 1024 * 1024


class Indexer:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        self._home = home_folder()
        self._changed: set[str] = set()
        self._last_searchable = 0
        self._moves = all_moves()
        self._db.execute("PRAGMA cache_size = -16000")

    def index_folders(self, folders: Iterable[LogFolder]) -> None:
        """Index folders, and note the digest that each had beforehand."""
        for folder in folders:
            folder.clear_appended_flag()
            digest = folder.digest()
            archives = unpack_archives(self._warehouse, folder)
            if folder.repository:
                with self._warehouse.writing():
                    update_copies(folder, archives)
            self.index_logs(self._changed_logs(folder, archives), folder.root)
            self._warehouse.set_state(folder.state_name, digest)

    def index_logs(self, paths: Sequence[str], root: str | None = None) -> None:
        """Index logs of the home folder, or the copies from the repository at `root`."""
        waiting = sorted(paths, reverse=True)
        while waiting:
            with self.transaction():
                read = 0
                while waiting and read < TRANSACTION_BYTES:
                    read += self._index_log(Path(waiting.pop()), root)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block of changes, then update the text index and all that is derived."""
        with self._warehouse.writing():
            self._changed = set()
            self._last_searchable = self._last_part()
            yield
            for session_id in sorted(self._changed):
                if family := overlapping_family(self._db, session_id):
                    self.rebuild(family)
            self._make_searchable()
            derived.update(self._db, self._changed)

    def rebuild(self, session_ids: Sequence[str]) -> None:
        """Index sessions afresh, each without the records that one before it has."""
        logs = [self.logs_of(session_id) for session_id in session_ids]
        if not all(self._is_whole(log) for own in logs for log in own):
            return  # The rows are all that is left of a vanished log.
        self.delete(session_ids)
        taken: set[tuple[str, int]] | None = set() if len(session_ids) > 1 else None
        for log in (log for own in logs for log in own):
            self._read(LogFileRow(log.path, log.session_id, log.repo_root), taken)

    def delete(self, session_ids: Iterable[str]) -> None:
        """Delete sessions' imported rows. `derived.update` sees to what followed from them."""
        self._make_searchable()
        for session_id in session_ids:
            own = (session_id,)
            self._db.execute(
                "INSERT INTO part_fts (part_fts, rowid, text) SELECT 'delete', rowid, text"
                " FROM part_words WHERE rowid IN (SELECT rowid FROM part WHERE session_id = ?)",
                own,
            )
            derived.remove(self._db, session_id)
            for table in TABLES:
                if table.per_session:
                    self._db.execute(f"DELETE FROM {table.name} WHERE session_id = ?", own)
            self._db.execute("DELETE FROM session WHERE id = ?", own)
            self._changed.add(session_id)
        self._last_searchable = self._last_part()

    def logs_of(self, session_id: str) -> list[LogFileRow]:
        """Return a session's logs, in the order in which their records count."""
        paths = self._db.execute(LOGS_OF_SESSION, (session_id,)).fetchall()
        return [log for (path,) in paths if (log := LogFileRow.load(self._db, path))]

    def _is_whole(self, log: LogFileRow) -> bool:
        path = self._home / log.path
        return path.exists() and path.stat().st_size >= log.indexed_bytes

    def _last_part(self) -> int:
        return int(self._warehouse.value("SELECT coalesce(max(rowid), 0) FROM part"))

    def _make_searchable(self) -> None:
        self._db.execute(
            "INSERT INTO part_fts (rowid, text) SELECT rowid, text FROM part_words WHERE rowid > ?",
            (self._last_searchable,),
        )
        self._last_searchable = self._last_part()

    def _changed_logs(self, folder: LogFolder, archives: set[str]) -> list[str]:
        prefix = self._stored_path(folder.indexed) + "/"
        rows = self._db.execute(
            "SELECT path, size, modified_ns FROM log_file WHERE repo_root IS ?", (folder.root,)
        )
        known = {path: (size, modified) for path, size, modified in rows}
        changed = []
        for entry in list_logs(folder.indexed):
            if entry.name in archives:
                continue
            # Another process may be removing it.
            with suppress(FileNotFoundError):
                status = entry.stat()
                if known.get(prefix + entry.name) != (status.st_size, status.st_mtime_ns):
                    changed.append(entry.path)
        return changed

    def _stored_path(self, path: Path) -> str:
        return path.relative_to(self._home).as_posix()

    def _index_log(self, path: Path, root: str | None) -> int:
        stored = self._stored_path(path)
        if not path.exists():
            return 0
        if log := LogFileRow.load(self._db, stored):
            return self._read(log)
        log = LogFileRow(stored, "", root)
        read = self._read(log)
        if log.session_id and len(self.logs_of(log.session_id)) > 1:
            # Its records may belong before those of the session's other logs.
            self.rebuild([log.session_id])
        return read

    def _read(self, log: LogFileRow, taken: set[tuple[str, int]] | None = None) -> int:
        """Index a log from where it was left, and return the number of bytes read."""
        path = self._home / log.path
        header = read_header(path)
        if header is None:
            return self._note_unreadable(log, path)
        try:
            removal = find_removal(str(header.session_id), header.parent)
        except DamagedStateError:
            return 0
        if removal and removal.is_forgotten:
            return 0
        log.session_id = str(header.session_id)
        builder = self._builder(header, log.repo_root)
        session, reader, is_listed = builder.session, LogReader(), False
        origins: dict[str, Removal | None] = {}
        with path.open("rb", buffering=1 << 18) as stream:
            status = os.fstat(stream.fileno())
            if checksum_before(stream, log.indexed_bytes) != log.checksum:
                log.indexed_bytes = log.damaged_lines = log.unknown_records = 0
            start = offset = flushed = stream.seek(log.indexed_bytes)
            for line, end in complete_lines(stream, offset):
                for index, record in enumerate(reader.decode(line)):
                    at, record_id = to_ms(record.t), record.id
                    if removal and removal.bars(at):
                        continue
                    is_listed = True
                    if record_id is None:
                        record_id = f"{offset}-{index}-{zlib.crc32(line.strip()):x}"
                    elif session.opening is None and type(record) is not SessionStart:
                        session.opening = f"{session.harness}:{record_id}@{at}"
                    if record.origin and self._is_removed_copy(
                        session.id, record.origin, at, origins
                    ):
                        continue
                    if taken is not None and record.id:
                        if (record_id, at) in taken:
                            continue
                        taken.add((record_id, at))
                    builder.add(record, record_id, at)
                offset = end
                if offset - flushed > TRANSACTION_BYTES and is_listed:
                    builder.flush()
                    flushed = offset
            log.indexed_bytes, log.checksum = offset, checksum_before(stream, offset)
        if is_listed:
            builder.flush()
            self._changed.add(session.id)
        log.size, log.modified_ns = status.st_size, status.st_mtime_ns
        log.damaged_lines += reader.damaged
        log.unknown_records += reader.unknown
        LogFileRow.save(self._db, [log])
        return offset - start

    def _note_unreadable(self, log: LogFileRow, path: Path) -> int:
        reader, status = LogReader(), path.stat()
        with path.open("rb") as stream:
            for line, _ in complete_lines(stream):
                reader.decode(line)
        log.size, log.modified_ns = status.st_size, status.st_mtime_ns
        # A checksum that fits no offset, so that these counts start over with the next read.
        log.checksum, log.damaged_lines, log.unknown_records = -1, reader.damaged, reader.unknown
        LogFileRow.save(self._db, [log])
        return log.size

    def _is_removed_copy(
        self, session_id: str, origin: str, at: int, origins: dict[str, Removal | None]
    ) -> bool:
        if origin not in origins:
            origins[origin] = find_removal(origin)
            self._db.execute(
                "INSERT OR IGNORE INTO copied_history VALUES (?, ?)", (session_id, origin)
            )
        removal = origins[origin]
        return bool(removal and removal.bars(at))

    def _builder(self, header: SessionStart, root: str | None) -> SessionBuilder:
        session_id = str(header.session_id)
        known = SessionRow.load(self._db, session_id)
        if self._moves and (recorded_in := header.root or header.cwd):
            now_in = moved_path(recorded_in, to_ms(header.t), self._moves)
            header = msgspec.structs.replace(header, root=now_in)
        session = known or _new_session(session_id, header)
        session.repo_root = owning_repository(self._db, session, header, root)
        return SessionBuilder(self._db, session, is_new=known is None)


def _new_session(session_id: str, header: SessionStart) -> SessionRow:
    parent, call = header.parent, header.parent_call
    return SessionRow(
        id=session_id,
        harness=header.agent,
        source_id=native_id(session_id),
        short_id=header.session,
        root_session_id=session_id,
        is_scripted=header.scripted,
        project_dir=header.cwd,
        repo_root=header.root or header.cwd,
        worktree=header.worktree,
        remote=header.remote,
        agent=header.agent_name,
        client_version=header.version,
        spawned_by_session_id=parent,
        spawned_by_tool_call_id=f"{parent}/{call}" if parent and call else None,
        started_at=to_ms(header.t),
        ended_at=to_ms(header.t),
    )
