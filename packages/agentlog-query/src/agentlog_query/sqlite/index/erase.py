"""Carrying out what the home folder lists as pruned or forgotten, in every copy of ours.

The list is written first and this follows from it, so a run that is killed is finished by the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from agentlog_format import Event, FileChange, LogReader, Record
from agentlog_format.ids import native_id
from agentlog_format.layout import list_logs
from agentlog_format.times import now_ms, to_ms
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.derived.echoed_changes import echoes
from agentlog_query.sqlite.index import rewriting
from agentlog_query.sqlite.index.archives import is_archive
from agentlog_query.sqlite.index.copies import is_barred, is_wholly_barred
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.log_reading import lines_of, read_header
from agentlog_query.sqlite.index.projects import drop_forgotten_projects
from agentlog_query.sqlite.index.received import removal_of_log
from agentlog_query.sqlite.label_file import (
    LABELS_OF_SESSION,
    LABELS_UNDER_ID,
    Execute,
    changing_labels,
)
from agentlog_query.sqlite.log_folders import every_folder, index_again
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.removals import (
    Removal,
    all_removals,
    find_removal,
    forget_with_parent,
)

_OWN_LABELLED_RECORDS = f"SELECT DISTINCT record_id {LABELS_OF_SESSION}"


def list_as_forgotten(warehouse: Database) -> None:
    """Save a removal for each session that `forget` listed. It lists them all in one step."""
    with warehouse.writing():
        for session_id in warehouse.listed(states.FORGETTING):
            Removal(session_id, now_ms(), through=None).save(warehouse.home)
        warehouse.set_state(states.FORGETTING, None)


def restore_forgotten(warehouse: Database) -> None:
    """Repair each damaged record of a forgotten session, from the warehouse's copy of it."""
    for session_id, at in warehouse.db.execute("SELECT * FROM forgotten").fetchall():
        try:
            find_removal(warehouse.home, session_id)
        except DamagedStateError:
            Removal(session_id, at, through=None).save(warehouse.home)


def apply_removals(warehouse: Database) -> None:
    """Remove whatever was pruned or forgotten and is still stored."""
    home, indexer = warehouse.home, Indexer(warehouse)
    stamp = warehouse.current_stamp(states.REMOVALS)
    # Outside the transaction, since it waits for captures that are running.
    home.erase_sessions([each.session_id for each in all_removals(home) if each.is_forgotten])
    with indexer.transaction(), changing_labels(warehouse) as change_labels:
        if erased := _Eraser(warehouse, change_labels).run():
            drop_forgotten_projects(warehouse)
            rewriting.reindex_later(warehouse, indexer, erased)
        # A log may have been skipped because the record of its removal was damaged.
        index_again(warehouse)
        warehouse.set_state(states.REMOVALS, stamp)


class _Eraser:
    def __init__(self, warehouse: Database, change_labels: Execute) -> None:
        self._home, self._change_labels = warehouse.home, change_labels
        self._warehouse, self._db = warehouse, warehouse.db
        self._unerased: set[str] = set()

    def run(self) -> set[str]:
        """Return the sessions whose logs have changed."""
        for path in map(Path, self._warehouse.listed(states.UNERASED)):
            self._erase_if_barred(path)
        waiting, erased, others = all_removals(self._home), set(), set()
        has_removals = bool(waiting)
        while waiting:
            removal = waiting.pop()
            if removal.is_forgotten:
                self._note_forgotten(removal)
            if removal.session_id not in erased and self._is_present(removal):
                erased.add(removal.session_id)
                waiting += self._forgotten_subagents(removal)
                for path in rewriting.session_files(self._warehouse, removal.session_id):
                    self._erase_from_log(path, removal)
                self._erase_labels(removal.session_id)
                others.update(self._erase_from_forks(removal))
                others.update(self._erase_echoes(removal))
        if has_removals:
            self._erase_unindexed_logs()
            forgotten = [row[0] for row in self._db.execute("SELECT session_id FROM forgotten")]
            ids = select_values([*erased, *forgotten])
            self._change_labels(*ids.inside("DELETE FROM label_input WHERE session_id IN ({})"))
        if erased:
            others.update(self._erase_withdrawn_records(erased))
        self._warehouse.set_list(states.UNERASED, self._unerased)
        return erased | others

    def _note_forgotten(self, removal: Removal) -> None:
        db, (agent, _, _) = self._db, removal.session_id.partition(":")
        if db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", removal[:2]).rowcount:
            # A transcript's path names its project.
            db.execute(
                "DELETE FROM source_state WHERE harness = ? AND instr(locator, ?)",
                (agent, native_id(removal.session_id)),
            )
        # Labels can outlast their rows, after a rebuild. Subagents go with their parent.
        self._change_labels(f"DELETE {LABELS_UNDER_ID}", (removal.session_id,))

    def _erase_labels(self, session_id: str) -> None:
        for record_id in self._db.execute(_OWN_LABELLED_RECORDS, (session_id,)).fetchall():
            self._change_labels("DELETE FROM label WHERE record_id = ?", record_id)

    def _is_present(self, removal: Removal) -> bool:
        query = "SELECT started_at FROM session WHERE id = ?"
        started = self._warehouse.value(query, (removal.session_id,))
        return started is not None and removal.bars(started)

    def _forgotten_subagents(self, removal: Removal) -> list[Removal]:
        if not removal.is_forgotten:
            return []
        children = self._db.execute(
            "SELECT id FROM session WHERE spawned_by_session_id = ?", (removal.session_id,)
        )
        home, ids = self._home, [child for (child,) in children]
        for child in ids:
            forget_with_parent(home, child, removal.session_id)
        return list(filter(None, (find_removal(home, child) for child in ids)))

    def _erase_from_log(self, path: Path, removal: Removal) -> None:
        try:
            with folder_lock(path.parent):
                if is_wholly_barred(path, removal):
                    path.unlink()
                    return
            is_removed = partial(is_barred, removal=removal)
            if any(map(is_removed, lines_of(path))):
                rewriting.rewrite_log(path, partial(filterfalse, is_removed))
        except (OSError, LockTimeoutError):
            # One read-only repository must not keep the session in every other place.
            self._unerased.add(str(path))

    def _erase_if_barred(self, path: Path) -> None:
        with suppress(FileNotFoundError, DamagedStateError):
            header = None if is_archive(path) else read_header(path)
            if header and (removal := removal_of_log(self._home, header)):
                self._erase_from_log(path, removal)

    def _erase_unindexed_logs(self) -> None:
        """A hook may have begun a log, say a subagent's, just before its session was removed."""
        indexed = {
            self._home.path / row[0] for row in self._db.execute("SELECT path FROM log_file")
        }
        for folder in every_folder(self._home):
            copies = list_logs(folder.indexed) if folder.repository else []
            for entry in (*folder.written_logs(), *copies):
                if folder.indexed / entry.name not in indexed:
                    self._erase_if_barred(Path(entry.path))

    def _erase_withdrawn_records(self, erased: set[str]) -> Iterator[str]:
        """They may be copies of a removed session, which an earlier adapter took for originals."""
        for session_id in rewriting.corrected_sessions(self._warehouse) - erased:
            withdrawn = rewriting.OutdatedRecords(self._warehouse, session_id, withdrawn_only=True)
            if withdrawn.are_stored():
                with suppress(OSError, LockTimeoutError):
                    withdrawn.erase()
                    yield session_id

    def _erase_from_forks(self, removal: Removal) -> list[str]:
        query = "SELECT session_id FROM copied_history WHERE origin_id = ?"
        forks = [fork for (fork,) in self._db.execute(query, (removal.session_id,))]
        for fork in forks:
            for path in rewriting.session_files(self._warehouse, fork):
                rewriting.rewrite_log(path, partial(filterfalse, partial(_is_copy, removal)))
        return forks

    def _erase_echoes(self, removal: Removal) -> list[str]:
        """Another session's client may have reported this one's changes as its own command's."""
        repeats: dict[str, set[str]] = {}
        for echo, real in echoes(self._db, removal.session_id):
            if real.session == removal.session_id and removal.bars(real.ended):
                repeats.setdefault(echo.session, set()).add(echo.record_id)
        for session_id, record_ids in repeats.items():
            for path in rewriting.session_files(self._warehouse, session_id):
                with suppress(OSError, LockTimeoutError):
                    rewriting.edit_records(path, partial(_without_echo, record_ids))
        return list(repeats)


def _without_echo(echo_ids: set[str], record: Record) -> Record:
    """An event keeps the change's id, so that reading the transcript again does not restore it."""
    if not (type(record) is FileChange and record.id in echo_ids):
        return record
    data = {"reason": "another session changed a file during this command"}
    event = Event(t=record.t, id=record.id, kind="changes-unknown", data=data)
    return replace(event, origin=record.origin, revision=record.revision)


def _is_copy(removal: Removal, line: bytes) -> bool:
    copies = (record for record in LogReader().decode(line) if record.origin == removal.session_id)
    return any(removal.bars(to_ms(record.t)) for record in copies)
