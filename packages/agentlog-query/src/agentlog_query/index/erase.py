"""Carrying out what the home folder lists as pruned or forgotten, in every copy of ours.

The list is written first and this follows from it, so a run that is killed is finished by the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from agentlog_format import LogReader
from agentlog_format.layout import home_folder
from agentlog_format.times import to_ms
from agentlog_query.index.copies import is_barred, is_wholly_barred
from agentlog_query.index.indexer import Indexer
from agentlog_query.index.log_header import read_header
from agentlog_query.index.rewriting import files_of, purge_deleted_bytes, reindex_later, rewrite_log
from agentlog_query.log_folders import REMOVALS_STATE, log_folders, removals_digest
from agentlog_query.warehouse import Warehouse
from agentlog_writer.locks import folder_lock
from agentlog_writer.removals import Removal, all_removals, find_removal

# The range finds ids within the session quickly, but may hold its subagents' too.
_DELETE_LABELS = """
    DELETE FROM label WHERE record_id = ?1 OR record_id > ?1 || '/' AND record_id < ?1 || '0' AND (
        record_id IN (SELECT id FROM tool_call WHERE session_id = ?1)
        OR CASE record_type WHEN 'reaction' THEN rtrim(rtrim(record_id, '0123456789'), '#')
            ELSE record_id END IN (SELECT id FROM message WHERE session_id = ?1))
"""


def apply_removals(warehouse: Warehouse) -> None:
    """Remove whatever is barred and still here."""
    digest, indexer = removals_digest(), Indexer(warehouse)
    with indexer.transaction():
        waiting, erased, forks = all_removals(), set(), set()
        while waiting:
            removal = waiting.pop()
            if removal.is_forgotten:
                warehouse.db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", removal[:2])
            if removal.session_id not in erased and _is_present(warehouse, removal):
                erased.add(removal.session_id)
                waiting += _forgotten_subagents(warehouse, removal)
                _erase(warehouse, indexer, removal)
                forks.update(_erase_from_forks(warehouse, indexer, removal))
        if erased:
            _erase_unindexed_logs(warehouse)
            reindex_later(warehouse, indexer, erased | forks)
    purge_deleted_bytes(warehouse)
    warehouse.set_state(REMOVALS_STATE, digest)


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
    for path in files_of(indexer.logs_of(removal.session_id)):
        _erase_from_log(path, removal)
    warehouse.db.execute(_DELETE_LABELS, (removal.session_id,))


def _erase_from_log(path: Path, removal: Removal) -> None:
    with folder_lock(path.parent):
        if is_wholly_barred(path, removal):
            path.unlink()
            return
    rewrite_log(path, lambda lines: (line for line in lines if not is_barred(line, removal)))


def _erase_unindexed_logs(warehouse: Warehouse) -> None:
    """A hook may have begun a log, say a new subagent's, just before its session was barred."""
    indexed = {home_folder() / row[0] for row in warehouse.db.execute("SELECT path FROM log_file")}
    for folder in log_folders():
        for entry in folder.written_logs():
            if folder.indexed / entry.name not in indexed:
                header = read_header(Path(entry.path))
                if header and (removal := find_removal(str(header.session_id), header.parent)):
                    _erase_from_log(Path(entry.path), removal)


def _erase_from_forks(warehouse: Warehouse, indexer: Indexer, removal: Removal) -> list[str]:
    rows = warehouse.db.execute(
        "SELECT session_id FROM copied_history WHERE origin_id = ?", (removal.session_id,)
    )
    forks = [row[0] for row in rows]
    for path in (path for fork in forks for path in files_of(indexer.logs_of(fork))):
        rewrite_log(path, partial(_without_copies, removal))
    return forks


def _without_copies(removal: Removal, lines: Iterator[bytes]) -> Iterator[bytes]:
    reader = LogReader()
    for line in lines:
        copies = (record for record in reader.decode(line) if record.origin == removal.session_id)
        if not any(removal.bars(to_ms(record.t)) for record in copies):
            yield line
