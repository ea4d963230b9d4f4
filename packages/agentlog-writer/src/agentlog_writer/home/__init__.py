"""The home folder, which holds everything that belongs to the user rather than to a repository."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentlog_format.ids import native_id
from agentlog_format.layout import CONFIG, FOLDER, SESSIONS
from agentlog_writer.home.files import file_key, remove_folder
from agentlog_writer.home.locks import FileLock, folder_lock

_USER_HOME_VARIABLE = "USERPROFILE" if os.name == "nt" else "HOME"
# A shorter session id, such as another tool's log may have, could be part of any path.
_MIN_DISTINCTIVE_ID_LENGTH = 8


class SessionFiles:
    """A folder with one entry for each session, named by a hash of the session's id."""

    def __init__(self, folder: Path, suffix: str = "") -> None:
        self.folder, self._suffix = folder, suffix

    def of(self, session_id: str) -> Path:
        return self.folder / f"{file_key(session_id)}{self._suffix}"

    def erase(self, session_id: str) -> None:
        """Remove a session's file or folder, if it has one."""
        path = self.of(session_id)
        if path.is_dir():
            remove_folder(path)
        else:
            path.unlink(missing_ok=True)


class _FilesWithOwnLocks(SessionFiles):
    """Each file is its own lock. Erasing waits for a writer that holds it."""

    def erase(self, session_id: str) -> None:
        if (path := self.of(session_id)).exists():
            with FileLock(path) as file:
                file.truncate(0)
            # Windows refuses while another process waits for the lock.
            with suppress(OSError):
                path.unlink()


class _FilesWithFolderLock(SessionFiles):
    """One lock guards the whole folder. Erasing waits for a writer that holds it."""

    def erase(self, session_id: str) -> None:
        if self.folder.exists():
            with folder_lock(self.folder):
                super().erase(session_id)


class Home:
    """Every entry of a home folder. No other code builds a path directly under it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(os.path.abspath(path))
        self.config = path / CONFIG

        # Logs of sessions outside any recording repository, and copies of repositories' logs.
        self.sessions = path / SESSIONS
        self.copies = path / "copies"
        # Logs that were imported or pulled, in a folder for each source.
        self.received = path / "received"
        # A marker for each archive that was imported.
        self.imported = path / "imported"

        # What the user decided, and what was learned on the way. None of it can be rebuilt.
        self.repositories = path / "repositories"
        # When `init --global` ran, if it holds.
        self.everywhere = path / "everywhere.json"
        self.moves = self.repositories / "moves"
        self.ties = path / "ties" / "ties.json"
        self.projects = path / "projects" / "projects.json"
        self.removals = SessionFiles(path / "removed", ".json")
        self.known_secrets = path / "known-secrets"
        self.addresses = path / "addresses"
        self.labels = path / "labels.db"

        # For `push` and `pull`: where the user has agreed to push, a random name for this machine's
        # refs, and a value that each `redact` changes.
        self.destinations = path / "destinations"
        self.machine_id = self.destinations / "machine"
        self.redactions = self.destinations / "redactions"
        self.clickhouse_passwords = path / "clickhouse-passwords"
        # What is known of each remote, which holds no logged text; and transfers that are running.
        self.remote_caches = path / "remotes"
        self.transfers = path / "transfers"

        # Capture's working state. The cursor is erased first, because its lock waits for a
        # running capture, which may still write the others.
        self.cursors = _FilesWithOwnLocks(path / "cursors")
        self.withheld = SessionFiles(path / "withheld", ".json")
        self.turn_rules = SessionFiles(path / "stopped", ".json")
        self.spool = _FilesWithFolderLock(path / "spool", ".jsonl")
        self.snapshots = SessionFiles(path / "snapshots")
        self.open_sessions = path / "open"
        self.health = path / "health"
        # Hashes of the hints that `init` has shown.
        self.hints = path / "hints"
        self.launcher = path / "bin" / "agentlog"

        self.warehouse = path / "warehouse.db"
        self.warehouse_lock = path / "warehouse.lock"
        self.sync_lock = path / "sync.lock"
        self.labels_lock = path / "labels.lock"

    def erase_sessions(self, session_ids: Collection[str]) -> None:
        """Remove the working state of sessions that are already listed as forgotten.

        Their removal entries stay, so that they are never recorded again. Logs and their copies
        are not named by session id, so the warehouse's eraser finds and removes those.
        """
        for entry in vars(self).values():
            if isinstance(entry, SessionFiles) and entry is not self.removals:
                for session_id in session_ids:
                    entry.erase(session_id)
        self._erase_open_sessions(session_ids)

    def _erase_open_sessions(self, session_ids: Collection[str]) -> None:
        """Hooks name these files after a transcript, so look for the ids in names and contents."""
        native_ids = [
            native
            for native in map(native_id, session_ids)
            if len(native) >= _MIN_DISTINCTIVE_ID_LENGTH
        ]
        for path in self.open_sessions.glob("*"):
            with suppress(FileNotFoundError):
                # An empty file may be a lock, which Windows lets no one else read.
                content = path.read_text("utf-8", "replace") if path.stat().st_size else ""
                if any(native in path.name or native in content for native in native_ids):
                    path.unlink()


def default_home() -> Home:
    """Return `AGENTLOG_HOME`, or else `~/.agentlog`. Only entry points call this."""
    return _home_at(os.environ.get("AGENTLOG_HOME"), os.environ.get(_USER_HOME_VARIABLE))


@cache
def _home_at(moved: str | None, user_home: str | None) -> Home:
    return Home(os.path.expanduser(moved or f"~/{FOLDER}"))
