"""Keeping `recall`'s index up to date, at a cost that follows what is new in a session."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby

from agentlog_query.model.passages import (
    PASSAGE_CHARS,
    PLACE_BITS,
    PartFacts,
    cut_passages,
    index_text,
)

_NEW_PARTS = """
    SELECT p.rowid, p.kind, p.text,
        CASE p.kind WHEN 'text' THEN (SELECT actor FROM message WHERE id = p.message_id) END,
        c.family, c.file, p.kind = 'tool_result' AND c.status = 'error'
    FROM part p LEFT JOIN tool_call c ON c.id = p.tool_call_id
    WHERE p.session_id = ? AND p.rowid > ? ORDER BY p.rowid
"""
_INDEXED = "SELECT number, title, last_part, passages FROM passage_session WHERE session_id = ?"
_ADD = "INSERT INTO passage_fts (rowid, text) VALUES (?, ?)"
_DELETE = "INSERT INTO passage_fts (passage_fts, rowid, text) VALUES ('delete', ?, ?)"


def add_passages(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    """Index the new parts of these sessions, and each one's title if that has changed."""
    ids = [(session_id,) for session_id in sorted(session_ids)]
    db.executemany(
        "INSERT OR IGNORE INTO passage_session (session_id) SELECT id FROM session WHERE id = ?",
        ids,
    )
    found = ((db.execute(_INDEXED, key).fetchone(), *key) for key in ids)
    # FTS5 writes a new segment whenever an id is lower than the one before.
    for row, session_id in sorted(each for each in found if each[0]):
        _add_to_session(db, session_id, *row)


def _add_to_session(
    db: sqlite3.Connection, session_id: str, number: int, old_title: str, last_part: int, count: int
) -> None:
    first = number << PLACE_BITS
    (title,) = db.execute("SELECT title FROM session WHERE id = ?", (session_id,)).fetchone()
    title = (title or "")[:PASSAGE_CHARS]
    if title != old_title:
        if old_title:
            db.execute(_DELETE, (first, index_text(old_title)))
        if title:
            db.execute(_ADD, (first, index_text(title)))
    rows = []

    def new_texts() -> Iterator[tuple[int, str]]:
        nonlocal last_part, count
        for last_part, *facts in db.execute(_NEW_PARTS, (session_id, last_part)):  # noqa: B020
            part = PartFacts(*facts)
            for passage in cut_passages(part):
                count += 1
                rows.append((first + count, last_part, *passage))
                yield first + count, index_text(part.text[passage.start : passage.end])

    db.executemany(_ADD, new_texts())
    db.executemany("INSERT INTO passage VALUES (?, ?, ?, ?, ?)", rows)
    db.execute(
        "UPDATE passage_session SET title = ?, last_part = ?, passages = ? WHERE number = ?",
        (title, last_part, count, number),
    )


def remove_passages(db: sqlite3.Connection, session_id: str) -> None:
    """Take a session out of the index. Its parts must still be as they were indexed."""
    if not (row := db.execute(_INDEXED, (session_id,)).fetchone()):
        return
    number, title, _, count = row
    ids = (number << PLACE_BITS, (number << PLACE_BITS) + count)
    if title:
        db.execute(_DELETE, (ids[0], index_text(title)))
    passages = db.execute("SELECT part, id, start, end FROM passage WHERE id BETWEEN ? AND ?", ids)
    for part, group in groupby(passages.fetchall(), lambda passage: passage[0]):
        (text,) = db.execute("SELECT text FROM part WHERE rowid = ?", (part,)).fetchone()
        db.executemany(_DELETE, ((key, index_text(text[a:b])) for _, key, a, b in group))
    db.execute("DELETE FROM passage WHERE id BETWEEN ? AND ?", ids)
    db.execute("DELETE FROM passage_session WHERE number = ?", (number,))
