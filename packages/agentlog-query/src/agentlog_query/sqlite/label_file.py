"""The file that holds model labels, which were paid for and cannot be rebuilt from the logs.

The warehouse keeps a copy of its tables, so that queries can join them. Every change is committed
to the file first. The copy is replaced whenever the file is not as the warehouse last saw it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import is_damage, move_aside
from agentlog_query.sqlite.database import BUSY_SECONDS, Database
from agentlog_query.sqlite.schema import labels
from agentlog_query.sqlite.schema.table import Table
from agentlog_query.sqlite.stamps import current_stamp, is_stale
from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FILE

Execute = Callable[[str, Sequence[Any]], sqlite3.Cursor]

_TABLES = [table for table in labels.TABLES if not table.is_view]
# The stamp that a migration leaves in a warehouse whose labels have never been in the file.
_UNSAVED = "unsaved"


@contextmanager
def changing_labels(warehouse: Database) -> Iterator[Execute]:
    """Yield a function that runs a statement on both the file and the warehouse's copy.

    Use it within a transaction of the warehouse. The statement can name only the label tables.
    """
    update_copy(warehouse)
    with ExitStack() as stack:
        file: sqlite3.Connection | None = None

        def execute(statement: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
            nonlocal file
            cursor = warehouse.db.execute(statement, parameters)
            # Most users have no labels, and `forget` should not make them a file.
            if file or cursor.rowcount or warehouse.home.labels.exists():
                file = file or stack.enter_context(_writing(warehouse.home))
                file.execute(statement, parameters)
            return cursor

        yield execute
    _note_stamp(warehouse)


def update_copy(warehouse: Database) -> None:
    """Copy the file into the warehouse if it has changed. Call it within a transaction."""
    if not is_stale(warehouse, states.LABELS):
        return
    if warehouse.state(states.LABELS) == _UNSAVED or not is_intact(warehouse.home):
        save_labels_of(warehouse.db, warehouse.home)
    with closing(sqlite3.connect(warehouse.home.labels, timeout=BUSY_SECONDS)) as file:
        for table in _TABLES:
            warehouse.db.execute(f"DELETE FROM {_paid_rows(table)}")
            _copy(table, file, warehouse.db)
    # A file from a backup may have labels of sessions that were forgotten since.
    warehouse.set_state(states.REMOVALS, None)
    _note_stamp(warehouse)


def is_intact(home: Home) -> bool:
    """Tell whether the file exists, and passes SQLite's check."""
    if not home.labels.exists():
        return False
    try:
        with closing(sqlite3.connect(home.labels, timeout=BUSY_SECONDS)) as file:
            has_tables = list(file.execute("PRAGMA user_version")) != [(0,)]
            return has_tables and list(file.execute("PRAGMA quick_check(1)")) == [("ok",)]
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
        return False


def save_labels_of(db: sqlite3.Connection, home: Home) -> None:
    """Add a warehouse's model labels to the file, which is first set aside if it is damaged."""
    if home.labels.exists() and home.labels.stat().st_size and not is_intact(home):
        move_aside(home.labels)
    with _writing(home) as file:
        for table in _TABLES:
            _copy(table, db, file)


def count_model_labels(warehouse: Database) -> int:
    return int(warehouse.value(f"SELECT count(*) FROM {_paid_rows(labels.LABEL)}"))


@contextmanager
def _writing(home: Home) -> Iterator[sqlite3.Connection]:
    if not home.labels.exists():
        home.labels.touch(PRIVATE_FILE)
    file = sqlite3.connect(home.labels, timeout=BUSY_SECONDS, isolation_level=None)
    with closing(file), file:
        # `forget` and `redact` must leave no old bytes.
        file.execute("PRAGMA secure_delete = ON")
        file.execute("BEGIN IMMEDIATE")
        if file.execute("PRAGMA user_version").fetchone() == (0,):
            for table in _TABLES:
                columns = [f"{column.name} {column.type}" for column in table.parsed_columns()]
                key = f", PRIMARY KEY ({table.key})) WITHOUT ROWID" if table.key else ")"
                file.execute(f"CREATE TABLE {table.name} ({', '.join(columns)}{key}")
            file.execute("PRAGMA user_version = 1")
        yield file


def _copy(table: Table, source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    names = [column.name for column in table.parsed_columns()]
    columns, marks = ", ".join(names), ", ".join("?" * len(names))
    rows = source.execute(f"SELECT {columns} FROM {_paid_rows(table)}")
    target.executemany(f"INSERT OR IGNORE INTO {table.name} ({columns}) VALUES ({marks})", rows)


def _paid_rows(table: Table) -> str:
    return "label WHERE labeller != 'rules'" if table is labels.LABEL else table.name


def _note_stamp(warehouse: Database) -> None:
    warehouse.set_state(states.LABELS, current_stamp(warehouse.home, states.LABELS))
