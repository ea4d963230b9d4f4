"""Everything that a warehouse holds of sessions, in a form that can be compared."""

import sqlite3
from contextlib import closing

from agentlog_query.sqlite.schema import derived, imported, labels, usage


def all_rows(sandbox):
    """Return the rows by table, without the rowids, which depend on the order of indexing."""
    sandbox.run("stats")
    sandbox.run("stats", "--global")
    return rows_in(sandbox.agentlog_home / "warehouse.db")


def rows_in(path):
    rows = {}
    with closing(sqlite3.connect(path)) as db:
        for table in (*imported.TABLES, *derived.TABLES, *usage.TABLES, labels.LABEL):
            if not table.is_view:
                columns = ", ".join(c.name for c in table.parsed_columns() if c.name != "rowid")
                found = db.execute(f"SELECT {columns} FROM {table.name}")
                rows[table.name] = sorted(found, key=repr)
    return rows
