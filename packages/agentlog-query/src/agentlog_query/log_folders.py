"""The folders that the warehouse reads, and a cheap way to tell that one has changed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentlog_format.layout import SESSIONS, home_folder, list_logs, repository_sessions
from agentlog_writer.log_folder import is_linked
from agentlog_writer.removals import removals_folder
from agentlog_writer.repositories import Repository, all_repositories, find_repository

if TYPE_CHECKING:
    from agentlog_query.warehouse import Warehouse

REMOVALS_STATE = "removals"


class LogFolder(NamedTuple):
    """The home folder's logs (no `repository`), or a repository's, which are read from copies."""

    repository: Repository | None

    @property
    def root(self) -> str | None:
        return self.repository.root if self.repository else None

    @property
    def written(self) -> Path:
        """Where the logs are appended to."""
        return repository_sessions(self.root) if self.root else home_folder() / SESSIONS

    @property
    def indexed(self) -> Path:
        """Where the indexer reads them."""
        return self.repository.copies_folder if self.repository else self.written

    def written_logs(self) -> list[os.DirEntry[str]]:
        return [] if self.root and is_linked(self.root) else list_logs(self.written)

    def digest(self) -> str:
        count = size = modified = 0
        for entry in self.written_logs():
            with suppress(FileNotFoundError):
                status = entry.stat()
                count, size, modified = (
                    count + 1,
                    size + status.st_size,
                    modified + status.st_mtime_ns,
                )
        return f"{count}:{size}:{modified}"


def log_folders(root: str | None = None) -> list[LogFolder]:
    """Return the home folder first, as its records are the older, then the repositories."""
    repositories = filter(None, [find_repository(root)]) if root else all_repositories()
    return [LogFolder(None), *map(LogFolder, repositories)]


def changed_folders(warehouse: Warehouse, root: str | None) -> list[tuple[LogFolder, str]]:
    """Return each folder that differs from when it was indexed, with its digest now."""
    digests = ((folder, folder.digest()) for folder in log_folders(root))
    return [pair for pair in digests if warehouse.state(str(pair[0].written)) != pair[1]]


def removals_digest() -> str | None:
    try:
        status = removals_folder().stat()
    except FileNotFoundError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}"


def removals_changed(warehouse: Warehouse) -> bool:
    return bool(warehouse.state(REMOVALS_STATE) != removals_digest())
