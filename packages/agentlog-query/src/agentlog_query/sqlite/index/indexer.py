"""Reading what is new in logs into the warehouse, a few megabytes per transaction."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from agentlog_format import SessionStart
from agentlog_format.layout import list_logs
from agentlog_query.model.rows import LogFileRow, SessionRow
from agentlog_query.sqlite import derived, states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.archives import unpack_archives
from agentlog_query.sqlite.index.copies import compare_with_original_again, update_copies
from agentlog_query.sqlite.index.forks import overlapping_family
from agentlog_query.sqlite.index.log_header import read_header, with_full_id
from agentlog_query.sqlite.index.log_reading import (
    Entry,
    new_entries,
    skip_entries,
    still_has_what_was_indexed,
    with_corrections,
)
from agentlog_query.sqlite.index.ownership import (
    Claim,
    assign_roles,
    owning_repository,
    role_beside_rows,
)
from agentlog_query.sqlite.index.received import mark_received, removal_of_log
from agentlog_query.sqlite.index.session_feed import SessionFeed, Taken, new_session
from agentlog_query.sqlite.log_folders import COUNTED, LogFolder
from agentlog_query.sqlite.schema import TABLES
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.moves import all_moves

# Short enough that another writer waits for well under a second.
TRANSACTION_BYTES = 4 * 1024 * 1024


class Indexer:
    def __init__(self, warehouse: Database) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        self._home = warehouse.home
        self._changed: set[str] = set()
        self._last_searchable = 0
        self._moves = all_moves(warehouse.home)
        self._db.execute("PRAGMA cache_size = -16000")

    def index_folders(self, folders: Iterable[LogFolder]) -> None:
        """Index folders, and note the digest that each had beforehand."""
        for folder in folders:
            folder.clear_appended_flag()
            digest = folder.digest()
            archives = unpack_archives(self._warehouse, folder)
            if folder.repository:
                with self._warehouse.writing():
                    update_copies(self._home, folder, archives)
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

    def rebuild(self, session_ids: Sequence[str]) -> bool:
        """Index sessions afresh, each without the records that one before it has.

        Return False, and only derive again, if the rows are all that is left of a vanished log.
        """
        self._changed.update(session_ids)
        logs = [self.logs_of(session_id) for session_id in session_ids]
        if any(
            log.role == COUNTED and not still_has_what_was_indexed(self._home, log)
            for log in chain(*logs)
        ):
            return False
        self.delete(session_ids)
        taken: Taken | None = set() if len(session_ids) > 1 else None
        for own in logs:
            self._index_session(own, taken)
        return True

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
        """Return every log that names a session, whether or not its records count."""
        query = "SELECT path FROM log_file WHERE session_id = ? ORDER BY repo_root NOTNULL, path"
        paths = self._db.execute(query, (session_id,)).fetchall()
        return [log for (path,) in paths if (log := LogFileRow.load(self._db, path))]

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
        return path.relative_to(self._home.path).as_posix()

    def _index_log(self, path: Path, root: str | None) -> int:
        """Index what is new in a log, and return about how many bytes that was."""
        if not path.exists():
            return 0
        stored = self._stored_path(path)
        log = LogFileRow.load(self._db, stored) or LogFileRow(stored, "", root)
        size, damaged_lines, claim = log.size, log.damaged_lines, self._claim(log)
        if claim is None:
            self._skip(log)
        elif _may_be_indexed(self._home, claim.header):
            self._index_claim(claim)
        if log.damaged_lines > damaged_lines:
            self._note_damage(path, log)
        return abs(log.size - size)

    def _note_damage(self, path: Path, log: LogFileRow) -> None:
        """The next `sync` restores what the original log or the transcript still holds."""
        names = {*self._warehouse.listed(states.DAMAGED_LOGS), path.name}
        self._warehouse.set_state(states.DAMAGED_LOGS, json.dumps(sorted(names)))
        if log.repo_root:
            compare_with_original_again(path)

    def _index_claim(self, claim: Claim) -> None:
        log, session_id = claim.log, str(claim.header.session_id)
        is_known = log.session_id == session_id and log.role == COUNTED
        log.session_id, corrections = session_id, log.corrections
        session = SessionRow.load(self._db, session_id)
        if not (session and is_known) and self.logs_of(session_id):
            self._index_with_others(claim, session)
            return
        originals = (entry for entry in new_entries(self._home, log) if not entry[0].revision)
        self._feed(assign_roles(self._home, [claim]), session, originals, None)
        LogFileRow.save(self._db, [log])
        if log.corrections > corrections:
            self.rebuild([session_id])

    def _index_with_others(self, claim: Claim, session: SessionRow | None) -> None:
        """Its records may belong before those of the session's other logs, or not at all."""
        log = claim.log
        if session and not session.is_received and log.repo_root not in (None, session.repo_root):
            # Only now is it known which of the two came first.
            mark_received(self._home.path / log.path)
        self._skip(log)
        if not self.rebuild([log.session_id]) and session:
            log.role = role_beside_rows(claim, session)
            if log.role == COUNTED:
                log.forget_progress()
                self._feed([claim], session, with_corrections(new_entries(self._home, log)), None)
            LogFileRow.save(self._db, [log])

    def _index_session(self, logs: list[LogFileRow], taken: Taken | None) -> None:
        logs = [log for log in logs if (self._home.path / log.path).exists()]
        claims = [claim for claim in map(self._claim, logs) if claim]
        counted = assign_roles(self._home, claims) if claims else []
        if counted and not _may_be_indexed(self._home, counted[0].header):
            return
        has_corrections = any(claim.log.corrections for claim in counted)
        for claim in counted:
            claim.log.forget_progress()
        entries: Iterable[Entry] = chain(*(new_entries(self._home, claim.log) for claim in counted))
        if has_corrections:
            entries = with_corrections(entries)
            starts = [with_full_id(r) for r, _, _ in entries if type(r) is SessionStart]
            if len(starts) == len(entries):
                counted = []  # Every record was withdrawn.
            elif starts and starts[0].session_id == counted[0].header.session_id:
                counted[0] = counted[0]._replace(header=starts[0])
        if counted:
            self._feed(counted, None, entries, taken)
        LogFileRow.save(self._db, logs)

    def _feed(
        self,
        counted: list[Claim],
        session: SessionRow | None,
        entries: Iterable[Entry],
        taken: Taken | None,
    ) -> None:
        header, is_new = counted[0].header, session is None
        if session is None:
            is_received = all(claim.is_received for claim in counted)
            session = new_session(
                header, owning_repository(self._home, counted), is_received=is_received
            )
        feed = SessionFeed(self._home, self._db, session, is_new=is_new)
        if feed.add_all(entries, taken, TRANSACTION_BYTES):
            self._changed.add(session.id)

    def _claim(self, log: LogFileRow) -> Claim | None:
        header = read_header(self._home.path / log.path)
        return Claim.of(self._home, log, header, self._moves) if header else None

    def _skip(self, log: LogFileRow) -> None:
        skip_entries(self._home, log)
        LogFileRow.save(self._db, [log])


def _may_be_indexed(home: Home, header: SessionStart) -> bool:
    """A session whose removal cannot be read waits, since it may be a forgotten one."""
    try:
        removal = removal_of_log(home, header)
    except DamagedStateError:
        return False
    return not (removal and removal.is_forgotten)
