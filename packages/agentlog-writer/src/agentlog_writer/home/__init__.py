"""The home folder, which holds everything that belongs to the user rather than to a repository."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from agentlog_format.layout import CONFIG, FOLDER, SESSIONS
from agentlog_writer.home.files import file_key

_USER_HOME_VARIABLE = "USERPROFILE" if os.name == "nt" else "HOME"


class SessionFiles:
    """A folder with one entry for each session, named by a hash of the session's id."""

    def __init__(self, folder: Path, suffix: str = "") -> None:
        self.folder, self._suffix = folder, suffix

    def of(self, session_id: str) -> Path:
        return self.folder / f"{file_key(session_id)}{self._suffix}"


class Home:
    """Every entry of a home folder. No other code builds a path directly under it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(os.path.abspath(path))
        self.config = path / CONFIG

        # Logs of sessions outside any recording repository, and copies of repositories' logs.
        self.sessions = path / SESSIONS
        self.copies = path / "copies"

        # What the user decided, and what was learned on the way. None of it can be rebuilt.
        self.repositories = path / "repositories"
        self.moves = self.repositories / "moves"
        self.ties = path / "ties" / "ties.json"
        self.removals = SessionFiles(path / "removed", ".json")
        self.known_secrets = path / "known-secrets"
        self.labels = path / "labels.db"

        # Capture's working state.
        self.cursors = SessionFiles(path / "cursors")
        self.withheld = SessionFiles(path / "withheld", ".json")
        self.turn_rules = SessionFiles(path / "stopped", ".json")
        self.spool = SessionFiles(path / "spool", ".jsonl")
        self.snapshots = SessionFiles(path / "snapshots")
        self.open_sessions = path / "open"
        self.health = path / "health"
        self.launcher = path / "bin" / "agentlog"

        self.warehouse = path / "warehouse.db"
        self.warehouse_lock = path / "warehouse.lock"
        self.sync_lock = path / "sync.lock"
        self.labels_lock = path / "labels.lock"


def default_home() -> Home:
    """Return `AGENTLOG_HOME`, or else `~/.agentlog`. Only entry points call this."""
    return _home_at(os.environ.get("AGENTLOG_HOME"), os.environ.get(_USER_HOME_VARIABLE))


@cache
def _home_at(moved: str | None, user_home: str | None) -> Home:
    return Home(os.path.expanduser(moved or f"~/{FOLDER}"))
