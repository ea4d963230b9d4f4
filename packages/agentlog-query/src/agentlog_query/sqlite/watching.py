"""For a program that keeps running: noticing writes, and cancelling slow reads."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agentlog_query.errors import QueryCancelledError
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database

# About a millisecond of SQLite's work.
_STEPS_BETWEEN_CHECKS = 20_000

# SQLite's count of writes means something only within one connection, so one is kept open for each
# warehouse, with the identity of the file that it has open.
_watchers: dict[Path, tuple[int, sqlite3.Connection]] = {}
_watchers_lock = threading.Lock()


def current_revision(warehouse: Database) -> Hashable:
    """Return a value that changes whenever any process writes to the warehouse. Thread-safe."""
    path = warehouse.path
    with _watchers_lock:
        file = path.stat().st_ino
        # A damaged warehouse is replaced by a new file.
        if path in _watchers and _watchers[path][0] != file:
            _watchers.pop(path)[1].close()
        if path not in _watchers:
            _watchers[path] = file, sqlite3.connect(path, check_same_thread=False)
        return file, _watchers[path][1].execute("PRAGMA data_version").fetchall()[0][0]


def last_erasure(warehouse: Database) -> str:
    """Return a value that changes whenever something is forgotten, pruned or redacted."""
    return warehouse.state(states.LAST_ERASURE) or ""


@contextmanager
def cancellable(warehouse: Database, should_cancel: Callable[[], bool]) -> Iterator[None]:
    """Run a block's queries on one state of the warehouse, until `should_cancel` is true."""
    if should_cancel():
        raise QueryCancelledError
    db = warehouse.db
    with warehouse.reading():
        db.set_progress_handler(should_cancel, _STEPS_BETWEEN_CHECKS)
        try:
            yield
        except sqlite3.OperationalError:
            if should_cancel():
                raise QueryCancelledError from None
            raise
        finally:
            db.set_progress_handler(None, 0)
