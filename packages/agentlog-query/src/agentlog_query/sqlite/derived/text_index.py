"""Keeping `search`'s index, `part_fts`, in step with `part`.

FTS5 cannot rebuild or compare the index by itself: those commands may not read a view that calls
`json_tree`, as `part` does.
"""

from __future__ import annotations

import sqlite3

from agentlog_query.model.words import TOKENIZER

# FTS5 keeps a row in `part_fts_docsize` for each text that it has indexed.
_ADD_NEW = """
    INSERT INTO part_fts (rowid, text) SELECT rowid, text FROM part_words
    WHERE rowid > (SELECT coalesce(max(id), 0) FROM part_fts_docsize) ORDER BY rowid
"""
_REMOVE = """
    INSERT INTO part_fts (part_fts, rowid, text) SELECT 'delete', rowid, text FROM part_words
    WHERE rowid IN (SELECT rowid FROM part WHERE session_id = ?)
"""
_BUILD_SECOND_INDEX = (
    f"CREATE VIRTUAL TABLE temp.expected USING fts5(text, content='', {TOKENIZER})",
    "CREATE VIRTUAL TABLE temp.expected_words USING fts5vocab(temp, expected, row)",
    "CREATE VIRTUAL TABLE temp.indexed_words USING fts5vocab(main, part_fts, row)",
    "INSERT INTO expected (rowid, text) SELECT rowid, text FROM part_words ORDER BY rowid",
)
_DIFFERENCE = """
    SELECT 1 FROM (SELECT * FROM expected_words UNION ALL SELECT * FROM indexed_words)
    GROUP BY term, doc, cnt HAVING count(*) = 1 LIMIT 1
"""


def add_new_parts(db: sqlite3.Connection) -> None:
    db.execute(_ADD_NEW)


def remove_session(db: sqlite3.Connection, session_id: str) -> None:
    """Its parts must all be in the index, and still be as they were indexed."""
    db.execute(_REMOVE, (session_id,))


def rebuild(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO part_fts (part_fts) VALUES ('delete-all')")
    add_new_parts(db)


def matches_texts(db: sqlite3.Connection) -> bool:
    """Tell whether the index has each word as often, and in as many texts, as `part` has."""
    db.execute("SAVEPOINT comparing")
    try:
        for statement in _BUILD_SECOND_INDEX:
            db.execute(statement)
        return not db.execute(_DIFFERENCE).fetchall()
    finally:
        db.execute("ROLLBACK TO comparing")
