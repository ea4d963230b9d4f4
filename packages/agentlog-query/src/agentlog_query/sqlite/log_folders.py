"""The folders that the warehouse reads, and a cheap way to tell that one has changed."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_format.layout import APPENDED, list_logs, repository_sessions
from agentlog_query.sqlite.database import Database
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.log_folder import is_linked
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.repositories import Repository, all_repositories, find_repository
from agentlog_writer.home.sources import source_folders

# Up to this many logs, each is checked, which also finds appends by tools that skip the lock.
_MAX_LOGS_CHECKED = 500
# A log's role in the session that it names. See `index.ownership`.
COUNTED, CLONED, IGNORED = "counted", "cloned", "ignored"


class LogFolder(NamedTuple):
    """The home folder's logs, a source's, or a repository's, which are read from copies."""

    home: Home
    repository: Repository | None
    # The folder of a source of received logs.
    source: Path | None = None

    @property
    def root(self) -> str | None:
        return self.repository.root if self.repository else None

    @property
    def written(self) -> Path:
        """Where the logs are appended to."""
        return repository_sessions(self.root) if self.root else self.source or self.home.sessions

    @property
    def indexed(self) -> Path:
        """Where the indexer reads them."""
        return self.repository.copies_folder(self.home) if self.repository else self.written

    @property
    def state_name(self) -> str:
        return f"folder {self.repository.key if self.repository else self.written.name}"

    @property
    def archives_state_name(self) -> str:
        return f"archives in {self.state_name}"

    @property
    def is_usable(self) -> bool:
        """Tell whether `written` is ours to read and change."""
        repository = self.repository
        return not (repository and (repository.is_displaced or is_linked(repository.root)))

    def written_logs(self) -> list[os.DirEntry[str]]:
        try:
            return list_logs(self.written) if self.is_usable else []
        except OSError:
            # An unreadable repository must not block the others. `status` names it.
            if not self.repository:
                raise
            return []

    def digest(self) -> str:
        """Return a text that differs once any log here has changed."""
        stamp, count, size, modified = self._stamp(), 0, 0, 0
        for entry in self.written_logs():
            with suppress(FileNotFoundError):
                status = entry.stat()
                count += 1
                size += status.st_size
                modified += status.st_mtime_ns
        return f"{count} {stamp} {size} {modified}"

    def has_changed(self, digest: str | None) -> bool:
        if not digest:
            return True
        count, stamp = digest.split()[:2]
        if int(count) > _MAX_LOGS_CHECKED and not stamp.endswith(APPENDED):
            return stamp != self._stamp()
        return digest != self.digest()

    def take_digest(self) -> str:
        """Clear the flag, which waits for an append that raised it, and return the digest."""
        if os.path.exists(flag := self.written / APPENDED) and self.is_usable:
            # A flag that stays only costs time.
            with suppress(OSError, LockTimeoutError), folder_lock(self.written, wait=0.2):
                flag.unlink()
        return self.digest()

    def _stamp(self) -> str:
        """The folder's modification time changes when a log is added, replaced or removed.

        An open piece is not in the folder yet, so its appends are counted in.
        """
        appends = Pieces(self.home, self.repository).appends() if self.repository else 0
        try:
            modified = self.written.stat().st_mtime_ns + appends
        except OSError:
            return f"-{appends}"
        return f"{modified}{APPENDED if os.path.exists(self.written / APPENDED) else ''}"


def log_folders(home: Home, root: str | None = None) -> list[LogFolder]:
    """Return the home folder first, as its records are the older, then the repositories."""
    folders = [LogFolder(home, None)]
    with suppress(DamagedStateError):
        repositories = (
            filter(None, [find_repository(home, root)]) if root else all_repositories(home)
        )
        folders += (LogFolder(home, repository) for repository in repositories)
    return folders


def received_folders(home: Home) -> list[LogFolder]:
    return [LogFolder(home, None, source) for source in source_folders(home)]


def every_folder(home: Home) -> list[LogFolder]:
    return log_folders(home) + received_folders(home)


def changed_folders(warehouse: Database, folders: Iterable[LogFolder]) -> list[LogFolder]:
    """Return each folder that differs from when it was indexed."""
    return [folder for folder in folders if folder.has_changed(warehouse.state(folder.state_name))]


def project_folders(warehouse: Database, root: str | None) -> list[LogFolder]:
    """Like `log_folders`, with those of the project's other checkouts."""
    folders = log_folders(warehouse.home, root)
    for clone in other_checkouts(warehouse, root):
        folders += (f for f in log_folders(warehouse.home, clone) if f.root == clone)
    return folders


def other_checkouts(warehouse: Database, root: str | None) -> list[str]:
    """Return the other checkouts of the project that is checked out at `root`."""
    query = """
        SELECT other.root FROM checkout own JOIN checkout other USING (project)
        WHERE CAST(own.root AS BLOB) = ? AND other.root != own.root
    """
    rows = warehouse.db.execute(query, (root.encode(errors="replace"),)) if root else ()
    return [other for (other,) in rows]


def index_again(warehouse: Database) -> None:
    """Have the next refresh look at every log, whatever the digests say."""
    warehouse.db.execute("DELETE FROM index_state WHERE name LIKE 'folder %'")
