"""Checking, shrinking and replacing the warehouse file."""

from __future__ import annotations

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from agentlog_query.schema import labels
from agentlog_query.warehouse import Warehouse, warehouse_path
from agentlog_writer.locks import FileLock

_ASIDE = "warehouse-set-aside-"
_COMPANIONS = ("-wal", "-shm")


def compact(warehouse: Warehouse) -> None:
    """Rewrite the warehouse, so that it shrinks and holds no byte of what was deleted."""
    warehouse.db.execute("INSERT INTO part_fts (part_fts) VALUES ('optimize')")
    warehouse.db.execute("VACUUM")
    warehouse.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def integrity_faults(warehouse: Warehouse) -> list[str]:
    """Run SQLite's and FTS5's own checks, and return what they find."""
    try:
        found = [row[0] for row in warehouse.db.execute("PRAGMA integrity_check(5)")]
        with warehouse.writing() as db:
            db.execute("INSERT INTO part_fts (part_fts, rank) VALUES ('integrity-check', 1)")
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            raise
        return [str(error)]
    return [fault for fault in found if fault != "ok"]


def set_aside_files() -> list[Path]:
    """Return the warehouses that were set aside, oldest first."""
    return sorted(warehouse_path().parent.glob(f"{_ASIDE}*.db"))


def set_aside() -> Path:
    """Move the warehouse out of the way, whole, so that the next one is built from the logs."""
    path = warehouse_path()
    aside = path.with_name(f"{_ASIDE}{time.time_ns() // 1_000_000}.db")
    with FileLock(path.with_name("warehouse.lock")):
        for suffix in (*_COMPANIONS, ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def delete_set_aside() -> None:
    """Remove the set-aside warehouses: they cannot be edited, and hold what is being removed."""
    for path in set_aside_files():
        for suffix in (*_COMPANIONS, ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def salvage_labels(warehouse: Warehouse, aside: Path) -> int:
    """Copy the model labels that can still be read from a set-aside file; return how many."""
    count_labels = "SELECT count(*) FROM label WHERE labeller != 'rules'"
    before = warehouse.value(count_labels)
    uri = f"{aside.as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as old, warehouse.writing() as db:
        for table in labels.TABLES:
            names = [column.name for column in table.parsed_columns()]
            columns, marks = ", ".join(names), ", ".join("?" * len(names))
            paid = " WHERE labeller != 'rules'" if table is labels.LABEL else ""
            # Rows up to the damage are kept.
            with suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT {columns} FROM {table.name}{paid}"):
                    db.execute(
                        f"INSERT OR IGNORE INTO {table.name} ({columns}) VALUES ({marks})", row
                    )
    return int(warehouse.value(count_labels) - before)
