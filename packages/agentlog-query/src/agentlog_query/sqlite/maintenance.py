"""Checking, shrinking and replacing the warehouse file."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from agentlog_query.sqlite import label_file
from agentlog_query.sqlite.damage import is_damage, move_aside
from agentlog_query.sqlite.database import Database, file_identity
from agentlog_query.sqlite.derived import text_index
from agentlog_writer.home import Home
from agentlog_writer.home.locks import FileLock


def compact(warehouse: Database) -> None:
    """Rewrite the warehouse, so that it shrinks and holds no byte of what was deleted."""
    warehouse.db.execute("INSERT INTO part_fts (part_fts) VALUES ('optimize')")
    warehouse.db.execute("INSERT INTO passage_fts (passage_fts) VALUES ('optimize')")
    warehouse.db.execute("VACUUM")
    empty_write_ahead_log(warehouse)


def empty_write_ahead_log(warehouse: Database, wait: float = 0) -> bool:
    """Move the WAL's pages into the file, and tell whether no reader blocked that."""
    with warehouse.waiting_at_most(wait):
        return not warehouse.value("PRAGMA wal_checkpoint(TRUNCATE)")


def integrity_faults(warehouse: Database) -> list[str]:
    """Run SQLite's and FTS5's own checks, and return what they find."""
    try:
        found = [row[0] for row in warehouse.db.execute("PRAGMA integrity_check(5)")]
        with warehouse.writing() as db:
            db.execute("INSERT INTO part_fts (part_fts) VALUES ('integrity-check')")
            db.execute("INSERT INTO passage_fts (passage_fts) VALUES ('integrity-check')")
            if not text_index.matches_texts(db):
                found.append("the search index differs from the texts")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
        return [str(error)]
    return [fault for fault in found if fault != "ok"]


def set_aside(home: Home, identity: int | None) -> Path | None:
    """Rename the warehouse, so that the next one is built from the logs.

    Return None if it is no longer the file with that `identity`: another process was first.
    """
    with FileLock(home.warehouse_lock):
        if identity is None or file_identity(home.warehouse) != identity:
            return None
        if not label_file.is_intact(home):
            _keep_labels(home)
        return move_aside(home.warehouse)


def _keep_labels(home: Home) -> None:
    """The warehouse has the only copy, if the label file is damaged or has yet to be written."""
    address = f"{home.warehouse.as_uri()}?mode=ro"
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError):  # noqa: SIM117
        with closing(sqlite3.connect(address, uri=True)) as db:
            # Without this, SQLite reads nothing of a file that is shorter than its header says.
            db.execute("PRAGMA writable_schema = ON")
            label_file.save_labels_of(db, home)
