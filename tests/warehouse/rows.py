"""Everything that a warehouse holds of sessions, in a form that can be compared."""

import sqlite3
from contextlib import closing

IMPORTED = (
    *("session", "message", "part", "tool_call", "file_change", "event", "session_command"),
    "copied_history",
)
DERIVED = ("link", "turn", "launch", "stated_parent", "echoed_change", "usage_slot", "label")


def all_rows(sandbox):
    """Return the rows by table, without the rowids, which depend on the order of indexing."""
    sandbox.run("stats")
    sandbox.run("stats", "--global")
    return rows_in(sandbox.agentlog_home / "warehouse.db")


def rows_in(path, tables=IMPORTED + DERIVED):
    rows = {}
    with closing(sqlite3.connect(path)) as db:
        for table in tables:
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(name for name in names if name != "rowid")
            rows[table] = sorted(db.execute(f"SELECT {columns} FROM {table}"), key=repr)
    return rows
