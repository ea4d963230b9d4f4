"""Reading what is new in logs into the warehouse, a few megabytes per transaction."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from agentlog_format import SessionStart
from agentlog_format.layout import list_logs, whole_log_name
from agentlog_format.times import to_ms
from agentlog_query.model.entries import LogEntry, with_corrections
from agentlog_query.model.rows import Row, SessionRow
from agentlog_query.model.session_builder import SessionBuilder, new_session
from agentlog_query.sqlite import derived, states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.derived import text_index
from agentlog_query.sqlite.derived.passages import add_passages, remove_passages
from agentlog_query.sqlite.index.archives import find_archives
from agentlog_query.sqlite.index.copies import compare_with_original_again, update_copies
from agentlog_query.sqlite.index.forks import CopyFilter, overlapping_family
from agentlog_query.sqlite.index.log_reading import LogFileRow, logs_of
from agentlog_query.sqlite.index.merging import is_merged, session_entries
from agentlog_query.sqlite.index.ownership import (
    Claim,
    assign_roles,
    note_arrival,
    owning_repository,
    read_claim,
    role_without_earlier_log,
)
from agentlog_query.sqlite.index.projects import ProjectAssigner, name_projects, reassign_sessions
from agentlog_query.sqlite.index.received import mark_received, removal_of_log, session_folder
from agentlog_query.sqlite.log_folders import COUNTED, LogFolder
from agentlog_query.sqlite.stored_rows import StoredSession, load_row, save_rows
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.removals import find_removal

# Short enough that another writer waits for well under a second.
TRANSACTION_BYTES = 4 * 1024 * 1024
# The tables whose rows come from the logs of the session in `session_id`, and go with it.
SESSION_TABLES = (
    *("log_file", "message", "tool_call", "file_change", "event", "session_command"),
    *("copied_history", "turn", "launch", "stated_parent", "echoed_change", "usage_slot"),
    # Deleting from `part_session` fires a trigger that deletes the session's rows of `part`.
    *("file_folder", "part_session"),
)

_SESSIONS_AFTER = """
    SELECT id, (SELECT total(size) FROM log_file WHERE session_id = session.id) FROM session
    WHERE id > ? ORDER BY id LIMIT 1000
"""


class Indexer:
    """Adds, rebuilds and deletes sessions' rows. Do the last two within `transaction`."""

    def __init__(self, warehouse: Database) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        self._home = warehouse.home
        # By session: the first message that has changed in this transaction; see `derived.update`.
        self._changed: dict[str, float] = {}
        # By session: the further logs that it is to be rebuilt with.
        self._further_logs: dict[str, list[Claim]] = {}
        self._moves = all_moves(warehouse.home)
        self._assigner = ProjectAssigner(warehouse)
        self._db.execute("PRAGMA cache_size = -16000")

    def index_folders(self, folders: Iterable[LogFolder]) -> None:
        """Index folders, and note the digest that each had beforehand."""
        for folder in folders:
            digest = folder.take_digest()
            archives = find_archives(self._warehouse, folder)
            if folder.repository:
                with self._warehouse.writing():
                    update_copies(folder, archives)
            self.index_logs(self.changed_logs(folder, archives), folder.root)
            self._warehouse.set_state(folder.state_name, digest)

    def index_logs(self, paths: Sequence[str], root: str | None = None) -> None:
        """Index logs of the home folder, or the copies from the repository at `root`."""
        waiting = sorted(paths, reverse=True)
        while waiting:
            with self.transaction():
                read = 0
                while waiting and read < TRANSACTION_BYTES:
                    path = Path(waiting.pop())
                    read += self._index_log(path, root)
                    # Once for all the pieces of a log, of which there may be hundreds.
                    if not (waiting and _is_next_piece(path.name, Path(waiting[-1]).name)):
                        self._rebuild_with_further_logs()
                self._rebuild_with_further_logs()

    def apply_current_rules(self) -> None:
        """Index every session again, after the rules that make rows have changed.

        The transactions are short, so that reads go on and a run that is killed is continued.
        """
        warehouse, version = self._warehouse, self._warehouse.current_stamp(states.RULES)
        while warehouse.state(states.RULES) != version:
            with self.transaction():
                # Until the work is finished, the state is the version and the last session done.
                working_on, _, last = (warehouse.state(states.RULES) or "").partition(" ")
                if working_on == version and not last:
                    return  # Another process has just finished it.
                after = last if working_on == version else ""
                progress, bytes_read = version, 0
                for session_id, size in warehouse.db.execute(_SESSIONS_AFTER, (after,)).fetchall():
                    self.rebuild([session_id])
                    progress, bytes_read = f"{version} {session_id}", bytes_read + size
                    if bytes_read > TRANSACTION_BYTES:
                        break
                warehouse.set_state(states.RULES, progress)

    def apply_projects(self) -> None:
        """Follow a change to checkouts or ties, and index again the sessions whose paths change.

        The state is set last, so that a run that is killed is continued.
        """
        warehouse = self._warehouse
        with warehouse.writing():
            stamp = warehouse.current_stamp(states.PROJECTS)
            waiting = reassign_sessions(warehouse)
            name_projects(warehouse)
        while waiting:
            with self.transaction():
                read = 0
                while waiting and read < TRANSACTION_BYTES:
                    self.rebuild([session_id := waiting.pop()])
                    read += sum(log.size for log in logs_of(warehouse, session_id))
        warehouse.set_state(states.PROJECTS, stamp)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block of changes, then update the text index and the derived tables."""
        with self._warehouse.writing():
            self._changed = {}
            yield
            for session_id in sorted(self._changed):
                if family := overlapping_family(self._db, session_id):
                    self.rebuild(family)
            text_index.add_new_parts(self._db)
            add_passages(self._db, self._changed)
            derived.update(self._db, self._changed)
            if self._changed:
                name_projects(self._warehouse)

    def rebuild(self, session_ids: Sequence[str]) -> bool:
        """Index sessions from their start, each without the records that one before it has.

        If a log has lost records, its rows are all that is left: keep them, and return False.
        """
        self._changed.update(dict.fromkeys(session_ids, 0))
        logs = [logs_of(self._warehouse, session_id) for session_id in session_ids]
        if any(log.role == COUNTED and log.has_lost_records(self._home) for log in chain(*logs)):
            return False
        self.delete(session_ids)
        copy_filter = CopyFilter(self._home, is_family=len(session_ids) > 1)
        for logs_of_session in logs:
            self._index_from_start(logs_of_session, copy_filter)
        return True

    def delete(self, session_ids: Iterable[str]) -> None:
        """Delete sessions' rows. The end of the transaction updates what depended on them."""
        # FTS5 must not be told to delete a text that it was never given.
        text_index.add_new_parts(self._db)
        for session_id in session_ids:
            text_index.remove_session(self._db, session_id)
            remove_passages(self._db, session_id)
            derived.remove(self._db, session_id)
            for table in SESSION_TABLES:
                self._db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
            self._db.execute("DELETE FROM session WHERE id = ?", (session_id,))
            self._changed[session_id] = 0

    def changed_logs(self, folder: LogFolder, archives: Container[str] = ()) -> list[str]:
        """Return the paths of a folder's logs that differ from when they were indexed."""
        prefix = self._stored_path(folder.indexed) + "/"
        rows = self._db.execute(
            "SELECT path, size, modified_ns FROM log_file"
            " WHERE path > ? AND path < ? AND repo_root IS ?",
            # "0" is the character after "/".
            (prefix, prefix[:-1] + "0", folder.root),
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
        return path.relative_to(self._home.path).as_posix()

    def _index_log(self, path: Path, root: str | None) -> int:
        """Index what is new in a log, and return about how many bytes that was."""
        if not path.exists():
            return 0
        stored = self._stored_path(path)
        log = load_row(self._db, LogFileRow, stored) or LogFileRow(stored, "", root)
        size, damaged_lines = log.size, log.damaged_lines
        claim = read_claim(self._home, log, self._moves)
        if claim is None:
            self._note_without_indexing(log)
        elif _may_be_indexed(self._home, claim.header):
            self._index_claim(claim)
        if log.damaged_lines > damaged_lines:
            # The next `sync` restores what the original log or the transcript still holds.
            names = {*self._warehouse.listed(states.DAMAGED_LOGS), path.name}
            self._warehouse.set_list(states.DAMAGED_LOGS, names)
            if log.repo_root:
                compare_with_original_again(path)
        return abs(log.size - size)

    def _index_claim(self, claim: Claim) -> None:
        """Add the new records to the session's rows. Corrections call for a rebuild."""
        log, session_id = claim.log, str(claim.header.session_id)
        is_known = log.session_id == session_id and log.role == COUNTED
        log.session_id, corrections = session_id, log.corrections
        session = load_row(self._db, SessionRow, session_id)
        logs = logs_of(self._warehouse, session_id)
        is_known = is_known or self._continues(claim, logs)
        # Where a received log is merged with another, a new record can change what is taken of it.
        if logs and (
            not (session and is_known)
            or session_id in self._further_logs
            or is_merged(self._home, logs)
        ):
            self._index_further_log(claim, session, logs)
            return
        log.role = COUNTED
        entries = (entry for entry in log.new_entries(self._home) if not entry[0].revision)
        self._add_records(session or self._new_session([claim]), entries)
        save_rows(self._db, [log])
        if log.corrections > corrections:
            self.rebuild([session_id])

    def _continues(self, claim: Claim, logs: list[LogFileRow]) -> bool:
        """Tell whether a new log is the next piece of the session's last, with the same owner."""
        if not logs or claim.source or logs[-1].role != COUNTED:
            return False
        last = logs[-1]
        return _is_next_piece(last.path, claim.log.path) and any(
            (earlier.header.t, earlier.folder, earlier.is_received)
            == (claim.header.t, claim.folder, claim.is_received)
            for earlier in self._claims([last])
        )

    def _index_further_log(
        self, claim: Claim, session: SessionRow | None, logs: list[LogFileRow]
    ) -> None:
        """Note another log of a session, whose records may come first or not count at all."""
        log = claim.log
        if session and not session.is_received and log.repo_root not in (None, session.repo_root):
            # The user's own log was here first. Record that, as a rebuild could not tell.
            mark_received(self._home.path / log.path)
        has_source = claim.source or any(earlier.source_folder(self._home) for earlier in logs)
        if has_source and all(log.path != earlier.path for earlier in logs):
            note_arrival(self._home, claim, self._claims(logs))
        self._note_without_indexing(log)
        self._further_logs.setdefault(log.session_id, []).append(claim)

    def _rebuild_with_further_logs(self) -> None:
        while self._further_logs:
            session_id, claims = self._further_logs.popitem()
            if self.rebuild([session_id]):
                continue
            for claim in claims:
                if session := load_row(self._db, SessionRow, session_id):
                    log = claim.log
                    log.role = role_without_earlier_log(claim, session)
                    if log.role == COUNTED:
                        log.rewind()
                        self._add_records(session, with_corrections(log.new_entries(self._home)))
                    save_rows(self._db, [log])

    def _claims(self, logs: list[LogFileRow]) -> list[Claim]:
        present = (log for log in logs if (self._home.path / log.path).exists())
        return [claim for log in present if (claim := read_claim(self._home, log, self._moves))]

    def _index_from_start(self, logs: list[LogFileRow], copy_filter: CopyFilter) -> None:
        logs = [log for log in logs if (self._home.path / log.path).exists()]
        if counted := assign_roles(self._home, self._claims(logs)):
            if not _may_be_indexed(self._home, counted[0].header):
                return
            header, entries = session_entries(self._home, counted)
            if counted[-1].source:
                counted[0] = counted[0]._replace(folder=session_folder(header, self._moves))
            counted[0] = counted[0]._replace(header=header)
            self._add_records(self._new_session(counted), entries, copy_filter)
        save_rows(self._db, logs)

    def _new_session(self, counted: list[Claim]) -> SessionRow:
        session = new_session(counted[0].header)
        session.repo_root = owning_repository(self._home, counted)
        session.is_received = all(claim.is_received for claim in counted)
        if source := counted[0].source:
            session.received_in = source.project or ""
        return session

    def _add_records(
        self,
        session: SessionRow,
        entries: Iterable[LogEntry],
        copy_filter: CopyFilter | None = None,
    ) -> None:
        """Write the rows of the records that were not pruned, in batches that bound the memory."""
        stored = StoredSession(self._db, session.id)
        builder = SessionBuilder(session, stored, self._assigner.assign(session))
        removal = find_removal(self._home, session.id)
        is_copy = (copy_filter or CopyFilter(self._home)).is_counted_elsewhere
        unsaved_bytes = 0
        for record, record_id, size in entries:
            if removal and removal.bars(to_ms(record.t)):
                continue
            if unsaved_bytes > TRANSACTION_BYTES:
                self._save(session.id, stored, builder.take_rows())
                unsaved_bytes = 0
            builder.add(record, record_id, is_counted_elsewhere=is_copy(record))
            unsaved_bytes += size
        if unsaved_bytes:
            self._save(session.id, stored, builder.take_rows())

    def _save(self, session_id: str, stored: StoredSession, rows: list[Row]) -> None:
        first = stored.first_message_among(rows)
        self._changed[session_id] = min(first, self._changed.get(session_id, first))
        stored.save(rows)

    def _note_without_indexing(self, log: LogFileRow) -> None:
        """Save a log's size, damage and number of corrections."""
        for _ in log.new_entries(self._home):
            pass
        save_rows(self._db, [log])


def _is_next_piece(earlier: str, later: str) -> bool:
    return earlier < later and whole_log_name(earlier) == whole_log_name(later)


def _may_be_indexed(home: Home, header: SessionStart) -> bool:
    """Leave out a forgotten session, and one whose record of removal is too damaged to tell."""
    try:
        removal = removal_of_log(home, header)
    except DamagedStateError:
        return False
    return not (removal and removal.is_forgotten)
