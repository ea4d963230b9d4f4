"""What removal and redaction share: changing logs in place, and leaving no old bytes behind."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import repository_sessions
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import delete_set_aside
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.log_reading import LogFileRow
from agentlog_query.sqlite.log_folders import index_again, log_folders
from agentlog_query.sqlite.maintenance import compact, empty_write_ahead_log
from agentlog_writer.home import Home
from agentlog_writer.home.files import replacing
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.log_folder import is_linked

_COMPACT, _CHECKPOINT = "compact", "checkpoint"


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from (line for line, _ in complete_lines(stream))


def rewrite_log(path: Path, change: Callable[[Iterator[bytes]], Iterable[bytes]]) -> None:
    """Replace a log's lines by what `change` makes of them, while no writer can append."""
    with folder_lock(path.parent), replacing(path, durable=True) as draft:
        draft.writelines(change(lines_of(path)))


def files_of(home: Home, logs: Iterable[LogFileRow]) -> Iterator[Path]:
    """Yield the files of logs: the repository's first, as it would be copied back otherwise."""
    for log in logs:
        indexed, root = home.path / log.path, log.repo_root
        own = repository_sessions(root) / indexed.name if root and not is_linked(root) else None
        yield from (
            path for path in (own, indexed) if path and path.is_file() and not path.is_symlink()
        )


def reindex_later(warehouse: Database, indexer: Indexer, session_ids: Iterable[str]) -> None:
    """Drop sessions' rows, for `refresh` to read from what their logs hold now."""
    indexer.delete(session_ids)
    warehouse.set_state(states.PURGE, f"{_COMPACT} {os.urandom(8).hex()}")
    index_again(warehouse)


def purge_deleted_bytes(warehouse: Database, wait: float = 0) -> None:
    """Clear what deleted rows, and rewrites that were killed, have left on disk.

    A reader whose transaction outlasts `wait` seconds keeps old pages alive, and the state set.
    """
    # The state's random part tells it from that of a removal which commits meanwhile.
    advance = "UPDATE index_state SET value = ? WHERE name = ? AND value = ?"
    if (owed := warehouse.state(states.PURGE) or "").startswith(_COMPACT):
        _delete_drafts(warehouse.home)
        delete_set_aside(warehouse.home)
        compact(warehouse)
        compacted = owed.replace(_COMPACT, _CHECKPOINT)
        warehouse.db.execute(advance, (compacted, states.PURGE, owed))
        owed = compacted
    if owed and empty_write_ahead_log(warehouse, wait):
        warehouse.db.execute(advance, (None, states.PURGE, owed))


def _delete_drafts(home: Home) -> None:
    places = {
        place
        for folder in log_folders(home)
        if folder.is_usable
        for place in (folder.written, folder.indexed)
    }
    for place in (*places, home.spool.folder):
        if drafts := list(place.glob(".*.jsonl.*.tmp")):
            with folder_lock(place):
                for draft in drafts:
                    draft.unlink(missing_ok=True)
