"""For a program that keeps running: noticing writes, and cancelling slow reads."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agentlog_query.errors import QueryCancelledError
from agentlog_query.sqlite.database import Database
from agentlog_writer.home import Home

# About a millisecond of SQLite's work.
_STEPS_BETWEEN_CHECKS = 20_000


class Revisions:
    """Tells, from any thread, whether some process has written to the warehouse."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._file = 0

    def current(self) -> tuple[int, int]:
        """Return a value that changes with every write. The warehouse must exist."""
        with self._lock:
            # A damaged warehouse is replaced by a new file.
            file = os.stat(self._home.warehouse).st_ino
            if self._db is None or file != self._file:
                self.close()
                self._db = sqlite3.connect(self._home.warehouse, check_same_thread=False)
                self._file = file
            return file, self._db.execute("PRAGMA data_version").fetchall()[0][0]

    def close(self) -> None:
        if self._db:
            self._db.close()


# SQLite's count of writes means something only within one connection, so each home keeps one.
_REVISIONS: dict[Path, Revisions] = {}


def current_revision(warehouse: Database) -> Hashable:
    """Return a value that changes whenever any process writes to the warehouse."""
    return _REVISIONS.setdefault(warehouse.path, Revisions(warehouse.home)).current()


@contextmanager
def cancellable(warehouse: Database, should_cancel: Callable[[], bool]) -> Iterator[None]:
    """Run a block's queries on one state of the warehouse, until `should_cancel` is true."""
    if should_cancel():
        raise QueryCancelledError
    db = warehouse.db
    db.execute("BEGIN")
    db.set_progress_handler(should_cancel, _STEPS_BETWEEN_CHECKS)
    try:
        yield
    except sqlite3.OperationalError:
        if should_cancel():
            raise QueryCancelledError from None
        raise
    finally:
        db.set_progress_handler(None, 0)
        db.rollback()
