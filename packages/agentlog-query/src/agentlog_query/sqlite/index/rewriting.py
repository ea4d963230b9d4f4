"""What removal and redaction share: changing logs in place, and leaving no old bytes behind."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from agentlog_format import LogReader, Record, Withdrawal, encode_record, read_log
from agentlog_format.layout import repository_sessions
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import delete_set_aside
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.log_reading import LogFileRow, lines_of, logs_of
from agentlog_query.sqlite.log_folders import COUNTED, every_folder, index_again
from agentlog_query.sqlite.maintenance import compact, empty_write_ahead_log
from agentlog_writer.home import Home
from agentlog_writer.home.files import replacing
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.log_folder import is_linked

_COMPACT, _CHECKPOINT = "compact", "checkpoint"


def rewrite_log(path: Path, change: Callable[[Iterator[bytes]], Iterable[bytes]]) -> None:
    """Replace a log's lines by what `change` makes of them, while no writer can append."""
    with folder_lock(path.parent), replacing(path, durable=True) as draft:
        draft.writelines(change(lines_of(path)))


def edit_records(path: Path, edit: Callable[[Record], Record]) -> None:
    """Replace each record of a log. A line whose records stay the same keeps its bytes."""
    rewrite_log(path, partial(map, partial(_edited, edit)))


def _edited(edit: Callable[[Record], Record], line: bytes) -> bytes:
    records = LogReader().decode(line)
    edited = list(map(edit, records))
    return line if edited == records else b"".join(map(encode_record, edited))


def session_files(warehouse: Database, session_id: str) -> Iterator[Path]:
    """Yield a session's files, and then any piece that a hook has finished meanwhile."""
    logs = logs_of(warehouse, session_id)
    yield from (first := list(files_of(warehouse.home, logs)))
    yield from sorted(set(files_of(warehouse.home, logs)).difference(first))


def files_of(home: Home, logs: Iterable[LogFileRow]) -> Iterator[Path]:
    """Yield the files of logs: the repository's first, as it would be copied back otherwise."""
    for log in logs:
        indexed, root = home.path / log.path, log.repo_root
        own = repository_sessions(root) / indexed.name if root and not is_linked(root) else None
        yield from (
            path for path in (own, indexed) if path and path.is_file() and not path.is_symlink()
        )


def corrected_sessions(warehouse: Database) -> set[str]:
    query = "SELECT session_id FROM log_file WHERE corrections > 0"
    return {session_id for (session_id,) in warehouse.db.execute(query)}


def latest_corrections(records: Iterable[Record]) -> dict[str | None, Record]:
    """Return the last correction of each record that has one, by id."""
    latest: dict[str | None, Record] = {}
    for record in records:
        known = latest.get(record.id)
        if record.id and record.revision > (known.revision if known else 0):
            latest[record.id] = record
    return latest


def latest_version(corrections: Mapping[str | None, Record], record: Record) -> Record:
    """Return what a record was corrected to, in a form that keeps its place in the log."""
    latest = corrections.get(record.id, record)
    return replace(latest, revision=record.revision, after=record.after)


class OutdatedRecords:
    """The earlier versions of one session's corrected records, or only of those withdrawn.

    They may hold text that should never have been logged.
    """

    def __init__(
        self, warehouse: Database, session_id: str, *, withdrawn_only: bool = False
    ) -> None:
        logs = [log for log in logs_of(warehouse, session_id) if log.role == COUNTED]
        corrected = (warehouse.home.path / log.path for log in logs if log.corrections)
        logged = (read_log(path) for path in corrected if path.exists())
        latest = latest_corrections(chain.from_iterable(logged))
        self._latest = {
            record_id: record
            for record_id, record in latest.items()
            if type(record) is Withdrawal or not withdrawn_only
        }
        self._paths = list(files_of(warehouse.home, logs)) if self._latest else []

    def are_stored(self) -> bool:
        records = chain.from_iterable(map(read_log, self._paths))
        return any(record != latest_version(self._latest, record) for record in records)

    def erase(self) -> None:
        """Overwrite each with the latest version. It keeps its line, and so its place."""
        for path in self._paths:
            edit_records(path, partial(latest_version, self._latest))


def reindex_later(warehouse: Database, indexer: Indexer, session_ids: Iterable[str]) -> None:
    """Drop sessions' rows, for `refresh` to read from what their logs hold now."""
    indexer.delete(session_ids)
    purge_later(warehouse)
    index_again(warehouse)


def purge_later(warehouse: Database) -> None:
    """Have `refresh` clear from the disk what this transaction deletes."""
    warehouse.set_state(states.PURGE, f"{_COMPACT} {os.urandom(8).hex()}")


def purge_deleted_bytes(warehouse: Database, wait: float = 0) -> None:
    """Clear what deleted rows, and rewrites that were killed, have left on disk.

    A reader whose transaction outlasts `wait` seconds keeps old pages alive, and the state set.
    """
    # The state's random part tells it from that of a removal which commits meanwhile.
    advance = "UPDATE index_state SET value = ? WHERE name = ? AND value = ?"
    if (pending := warehouse.state(states.PURGE) or "").startswith(_COMPACT):
        warehouse.set_state(states.LAST_ERASURE, pending)
        _delete_drafts(warehouse.home)
        delete_set_aside(warehouse.home)
        compact(warehouse)
        compacted = pending.replace(_COMPACT, _CHECKPOINT)
        warehouse.db.execute(advance, (compacted, states.PURGE, pending))
        pending = compacted
    if pending and empty_write_ahead_log(warehouse, wait):
        warehouse.db.execute(advance, (None, states.PURGE, pending))


def _delete_drafts(home: Home) -> None:
    folders = (folder for folder in every_folder(home) if folder.is_usable)
    places = {place for folder in folders for place in (folder.written, folder.indexed)}
    for place in (*places, home.spool.folder):
        if drafts := list(place.glob(".*.jsonl.*.tmp")):
            with folder_lock(place):
                for draft in drafts:
                    draft.unlink(missing_ok=True)
