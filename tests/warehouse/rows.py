"""Everything that a warehouse holds of sessions, in a form that can be compared."""

import sqlite3
from contextlib import closing

IMPORTED = (
    *("session", "message", "part", "tool_call", "file_change", "event", "session_command"),
    *("copied_history", "file_folder"),
)
DERIVED = ("link", "turn", "launch", "stated_parent", "echoed_change", "usage_slot", "label")


def all_rows(sandbox):
    """Return the rows by table, without the rowids, which depend on the order of indexing."""
    sandbox.run("stats")
    sandbox.run("stats", "--global")
    path = sandbox.agentlog_home / "warehouse.db"
    with closing(sqlite3.connect(path)) as db:
        return {**rows_in(path), "passage_fts": passage_words(db)}


def passage_words(db):
    """Return each word in `recall`'s index, with its passage. One left behind has no session."""
    db.execute("CREATE VIRTUAL TABLE temp.found USING fts5vocab(main, passage_fts, instance)")
    query = """
        SELECT s.session_id, doc % (1 << 24), p.kind, p.start, p.end, term FROM temp.found
        LEFT JOIN passage_session s ON s.number = doc >> 24 LEFT JOIN passage p ON p.id = doc
        ORDER BY 1, 2, term
    """
    return db.execute(query).fetchall()


def rows_in(path, tables=IMPORTED + DERIVED):
    rows = {}
    with closing(sqlite3.connect(path)) as db:
        for table in tables:
            names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(name for name in names if name != "rowid")
            rows[table] = sorted(db.execute(f"SELECT {columns} FROM {table}"), key=repr)
    return rows
