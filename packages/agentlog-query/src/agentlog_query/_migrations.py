"""The steps from an empty file to today's warehouse. `PRAGMA user_version` counts those taken.

A released step never changes, and every step keeps the model labels, which no log can restore.
"""

from __future__ import annotations

import sqlite3

from agentlog_query.schema import TABLES


def create_tables(db: sqlite3.Connection) -> None:
    for table in TABLES:
        for statement in table.statements():
            db.execute(statement)


STEPS = (create_tables,)
