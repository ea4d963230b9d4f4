"""What removal and redaction share: changing logs in place, and leaving no old bytes behind."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import home_folder, repository_sessions
from agentlog_query.index.indexer import Indexer
from agentlog_query.index.rows import LogFileRow
from agentlog_query.log_folders import log_folders
from agentlog_query.maintenance import compact, delete_set_aside
from agentlog_query.warehouse import Warehouse
from agentlog_writer.files import replacing
from agentlog_writer.locks import folder_lock
from agentlog_writer.log_folder import is_linked

_DELETED_BYTES_STATE = "deleted bytes"


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from (line for line, _ in complete_lines(stream))


def rewrite_log(path: Path, change: Callable[[Iterator[bytes]], Iterable[bytes]]) -> None:
    """Replace a log's lines by what `change` makes of them, while no writer can append."""
    with folder_lock(path.parent), replacing(path) as draft:
        draft.writelines(change(lines_of(path)))


def files_of(logs: Iterable[LogFileRow]) -> Iterator[Path]:
    """Yield the files of logs: the repository's first, as it would be copied back otherwise."""
    for log in logs:
        indexed, root = home_folder() / log.path, log.repo_root
        own = repository_sessions(root) / indexed.name if root and not is_linked(root) else None
        yield from (
            path for path in (own, indexed) if path and path.is_file() and not path.is_symlink()
        )


def reindex_later(warehouse: Warehouse, indexer: Indexer, session_ids: Iterable[str]) -> None:
    """Drop sessions' rows, for `refresh` to read from what their logs hold now."""
    indexer.delete(session_ids)
    warehouse.set_state(_DELETED_BYTES_STATE, "yes")
    for folder in log_folders():
        warehouse.set_state(str(folder.written), None)


def purge_deleted_bytes(warehouse: Warehouse) -> None:
    """Clear what deleted rows, and rewrites that were killed, have left on disk."""
    if not warehouse.state(_DELETED_BYTES_STATE):
        return
    for folder in log_folders():
        for place in {folder.written, folder.indexed}:
            if drafts := list(place.glob(".*.jsonl.*.tmp")):
                with folder_lock(place):
                    for draft in drafts:
                        draft.unlink(missing_ok=True)
    delete_set_aside()
    compact(warehouse)
    warehouse.set_state(_DELETED_BYTES_STATE, None)
