"""Carrying out what the home folder lists as pruned or forgotten, in every copy of ours.

The list is written first and this follows from it, so a run that is killed is finished by the next.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from agentlog_format import LogReader
from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import home_folder, repository_sessions
from agentlog_format.times import to_ms
from agentlog_query.index.copies import is_barred, is_wholly_barred
from agentlog_query.index.indexer import Indexer
from agentlog_query.index.rows import LogFileRow
from agentlog_query.log_folders import REMOVALS_STATE, log_folders, removals_digest
from agentlog_query.warehouse import Warehouse
from agentlog_writer.files import replacing
from agentlog_writer.locks import folder_lock
from agentlog_writer.log_folder import is_linked
from agentlog_writer.removals import Removal, all_removals, find_removal

_DELETED_BYTES_STATE = "deleted bytes"


def apply_removals(warehouse: Warehouse) -> None:
    """Remove whatever is barred and still here."""
    digest, indexer = removals_digest(), Indexer(warehouse)
    with indexer.transaction():
        waiting = all_removals()
        while waiting:
            removal = waiting.pop()
            if removal.is_forgotten:
                warehouse.db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", removal[:2])
            if _is_present(warehouse, removal):
                waiting += _forgotten_subagents(warehouse, removal)
                _erase(warehouse, indexer, removal)
            _erase_from_forks(warehouse, indexer, removal)
    if warehouse.state(_DELETED_BYTES_STATE):
        compact(warehouse)
    warehouse.set_state(REMOVALS_STATE, digest)


def compact(warehouse: Warehouse) -> None:
    """Rewrite the warehouse, so that it shrinks and holds no byte of what was deleted."""
    warehouse.db.execute("INSERT INTO part_fts (part_fts) VALUES ('optimize')")
    warehouse.db.execute("VACUUM")
    warehouse.set_state(_DELETED_BYTES_STATE, None)
    warehouse.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def rewrite_log(path: Path, change: Callable[[bytes], bytes]) -> None:
    """Replace each line of a log by `change(line)`, while no writer can append."""
    with folder_lock(path.parent), replacing(path) as draft, path.open("rb") as stream:
        draft.writelines(change(line) for line, _ in complete_lines(stream))


def files_of(log: LogFileRow) -> Iterator[Path]:
    """Yield a log's files: the repository's first, as it would be copied back otherwise."""
    indexed = home_folder() / log.path
    own = repository_sessions(log.repo_root) / indexed.name if log.repo_root else None
    if own and own.is_file() and not own.is_symlink() and not is_linked(str(log.repo_root)):
        yield own
    if indexed.is_file():
        yield indexed


def reindex_later(warehouse: Warehouse, indexer: Indexer, session_id: str) -> None:
    """Drop a session's rows, for `refresh` to read from what its logs hold now."""
    indexer.delete([session_id])
    warehouse.set_state(_DELETED_BYTES_STATE, "yes")
    for folder in log_folders():
        warehouse.set_state(str(folder.written), None)


def _is_present(warehouse: Warehouse, removal: Removal) -> bool:
    started = warehouse.value("SELECT started_at FROM session WHERE id = ?", (removal.session_id,))
    return started is not None and removal.bars(started)


def _forgotten_subagents(warehouse: Warehouse, removal: Removal) -> list[Removal]:
    children = warehouse.db.execute(
        "SELECT id FROM session WHERE spawned_by_session_id = ?", (removal.session_id,)
    )
    inherited = (find_removal(child, removal.session_id) for (child,) in children.fetchall())
    return list(filter(None, inherited)) if removal.is_forgotten else []


def _erase(warehouse: Warehouse, indexer: Indexer, removal: Removal) -> None:
    session_id = removal.session_id
    for path in (path for log in indexer.logs_of(session_id) for path in files_of(log)):
        with folder_lock(path.parent):
            if is_wholly_barred(path, removal):
                path.unlink()
                continue
        rewrite_log(path, lambda line: b"" if is_barred(line, removal) else line)
    warehouse.db.execute(
        "DELETE FROM label WHERE record_id = ?1"
        " OR (record_id > ?1 || '/' AND record_id < ?1 || '0')",
        (session_id,),
    )
    reindex_later(warehouse, indexer, session_id)


def _erase_from_forks(warehouse: Warehouse, indexer: Indexer, removal: Removal) -> None:
    forks = warehouse.db.execute(
        "SELECT session_id FROM copied_history WHERE origin_id = ?", (removal.session_id,)
    )
    for (fork,) in forks.fetchall():
        for path in (path for log in indexer.logs_of(fork) for path in files_of(log)):
            rewrite_log(path, partial(_unless_copied, removal))
        reindex_later(warehouse, indexer, fork)


def _unless_copied(removal: Removal, line: bytes) -> bytes:
    records = LogReader().decode(line)
    is_copy = any(r.origin == removal.session_id and removal.bars(to_ms(r.t)) for r in records)
    return b"" if is_copy else line
