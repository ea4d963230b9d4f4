"""Checking, shrinking and replacing the warehouse file."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from agentlog_format.times import now_ms
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import is_damage
from agentlog_query.sqlite.database import Database, file_identity
from agentlog_query.sqlite.schema import labels
from agentlog_query.sqlite.schema.table import Table
from agentlog_writer.home import Home
from agentlog_writer.home.locks import FileLock

_ASIDE = "warehouse-set-aside-"
_COMPANIONS = ("-wal", "-shm")


def compact(warehouse: Database) -> None:
    """Rewrite the warehouse, so that it shrinks and holds no byte of what was deleted."""
    warehouse.db.execute("INSERT INTO part_fts (part_fts) VALUES ('optimize')")
    warehouse.db.execute("VACUUM")
    empty_write_ahead_log(warehouse)


def empty_write_ahead_log(warehouse: Database, wait: float = 0) -> bool:
    """Move the WAL's pages into the file, and tell whether no reader stood in the way."""
    with warehouse.waiting_at_most(wait):
        return not warehouse.value("PRAGMA wal_checkpoint(TRUNCATE)")


def integrity_faults(warehouse: Database) -> list[str]:
    """Run SQLite's and FTS5's own checks, and return what they find."""
    try:
        found = [row[0] for row in warehouse.db.execute("PRAGMA integrity_check(5)")]
        with warehouse.writing() as db:
            db.execute("INSERT INTO part_fts (part_fts, rank) VALUES ('integrity-check', 1)")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
        return [str(error)]
    return [fault for fault in found if fault != "ok"]


def set_aside_files(home: Home) -> list[Path]:
    """Return the warehouses that were set aside, oldest first."""
    return sorted(home.warehouse.parent.glob(f"{_ASIDE}*.db"))


def set_aside(home: Home, identity: int | None) -> Path | None:
    """Move the warehouse out of the way, whole, so that the next one is built from the logs.

    Return None if it is no longer the file with that `identity`: another process was first.
    """
    path = home.warehouse
    with FileLock(home.warehouse_lock):
        if identity is None or file_identity(path) != identity:
            return None
        aside = path.with_name(f"{_ASIDE}{now_ms()}.db")
        # The file first, so that no process opens it without its WAL.
        for suffix in ("", *_COMPANIONS):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def delete_set_aside(home: Home) -> None:
    """Remove the set-aside warehouses: they cannot be edited, and hold what is being removed."""
    for path in set_aside_files(home):
        for suffix in (*_COMPANIONS, ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def salvage_labels(warehouse: Database) -> None:
    """Copy into a new warehouse the model labels that can be read from those set aside."""
    with warehouse.writing() as db:
        for aside in reversed(set_aside_files(warehouse.home)):
            with closing(sqlite3.connect(f"{aside.as_uri()}?mode=ro", uri=True)) as old:
                for table in filter(lambda table: not table.is_view, labels.TABLES):
                    _salvage_table(old, db, table)
        warehouse.set_state(states.SALVAGED, "yes")


def count_model_labels(warehouse: Database) -> int:
    return int(warehouse.value("SELECT count(*) FROM label WHERE labeller != 'rules'"))


def _salvage_table(old: sqlite3.Connection, new: sqlite3.Connection, table: Table) -> None:
    names = [column.name for column in table.parsed_columns()]
    columns, marks = ", ".join(names), ", ".join("?" * len(names))
    paid = " WHERE labeller != 'rules'" if table is labels.LABEL else ""
    # From both ends, so that only what lies between two damaged pages is lost.
    for order in ("", f" ORDER BY {(table.key or 'rowid').replace(',', ' DESC,')} DESC"):
        rows = []
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            # Without this, SQLite reads nothing of a file that is shorter than its header says.
            old.execute("PRAGMA writable_schema = ON")
            for row in old.execute(f"SELECT {columns} FROM {table.name}{paid}{order}"):
                rows.append(row)
        new.executemany(f"INSERT OR IGNORE INTO {table.name} ({columns}) VALUES ({marks})", rows)
