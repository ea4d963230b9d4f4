"""The file that holds model labels, which were paid for and cannot be rebuilt from the logs.

The warehouse keeps a copy of its tables, so that queries can join them. Every change is committed
to the file first. The copy is replaced whenever the file is not as the warehouse last saw it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import Any

from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import is_damage, move_aside
from agentlog_query.sqlite.database import BUSY_SECONDS, Database
from agentlog_query.sqlite.shared_queries import OWNER_ID
from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FILE

Execute = Callable[[str, Sequence[Any]], sqlite3.Cursor]

# By table, the rows that the file holds. The rules' labels can be rebuilt, and are left out.
_ROWS = {
    "label": "label WHERE labeller != 'rules'",
    **{table: table for table in ("label_input", "label_run", "label_run_task")},
}
# The range finds the ids within a session quickly, but may hold its subagents' too.
UNDER_ID = "(record_id = ?1 OR record_id > ?1 || '/' AND record_id < ?1 || '0')"
LABELS_UNDER_ID = f"FROM label WHERE labeller != 'rules' AND {UNDER_ID}"
LABELS_OF_SESSION = f"""{LABELS_UNDER_ID} AND (
    record_id = ?1 OR record_id IN (SELECT id FROM tool_call WHERE session_id = ?1)
    OR {OWNER_ID} IN (SELECT id FROM message WHERE session_id = ?1))
"""
# The stamp that a migration leaves in a warehouse whose labels have never been in the file.
_UNSAVED = "unsaved"


@contextmanager
def changing_labels(warehouse: Database) -> Iterator[Execute]:
    """Yield a function that runs a statement on both the file and the warehouse's copy.

    Use it within a transaction of the warehouse. The statement can name only the label tables.
    """
    update_copy(warehouse)
    with ExitStack() as stack:
        open_file = cache(lambda: stack.enter_context(_writing(warehouse.home, warehouse.db)))

        def execute(statement: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
            cursor = warehouse.db.execute(statement, parameters)
            # Most users have no labels, and `forget` should not create the file for them.
            if cursor.rowcount or warehouse.home.labels.exists():
                open_file().execute(statement, parameters)
            return cursor

        yield execute
    warehouse.set_state(states.LABELS, warehouse.current_stamp(states.LABELS))


def update_copy(warehouse: Database) -> None:
    """Copy the file into the warehouse if it has changed. Call it within a transaction."""
    if not warehouse.is_stale(states.LABELS):
        return
    if warehouse.state(states.LABELS) == _UNSAVED or not is_intact(warehouse.home):
        save_labels_of(warehouse.db, warehouse.home)
    with closing(sqlite3.connect(warehouse.home.labels, timeout=BUSY_SECONDS)) as file:
        for rows in _ROWS.values():
            warehouse.db.execute(f"DELETE FROM {rows}")
        _copy(file, warehouse.db)
    # A file from a backup may have labels of sessions that were forgotten since.
    warehouse.set_state(states.REMOVALS, None)
    warehouse.set_state(states.LABELS, warehouse.current_stamp(states.LABELS))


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
    with _writing(home, db) as file:
        _copy(db, file)


def count_model_labels(warehouse: Database) -> int:
    return int(warehouse.value(f"SELECT count(*) FROM {_ROWS['label']}"))


@contextmanager
def _writing(home: Home, warehouse: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Open a transaction on the file. A new file takes its tables' definitions from `warehouse`."""
    if not home.labels.exists():
        home.labels.touch(PRIVATE_FILE)
    file = sqlite3.connect(home.labels, timeout=BUSY_SECONDS, isolation_level=None)
    with closing(file), file:
        # `forget` and `redact` must leave no old bytes.
        file.execute("PRAGMA secure_delete = ON")
        file.execute("BEGIN IMMEDIATE")
        if file.execute("PRAGMA user_version").fetchone() == (0,):
            for name, definition in warehouse.execute("SELECT name, sql FROM sqlite_master"):
                if name in _ROWS:
                    file.execute(definition)
            file.execute("PRAGMA user_version = 1")
        yield file


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    for table, rows in _ROWS.items():
        found = source.execute(f"SELECT * FROM {rows}")
        marks = ", ".join("?" * len(found.description))
        target.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", found)
