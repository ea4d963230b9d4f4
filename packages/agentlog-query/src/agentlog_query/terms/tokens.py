"""Cutting texts into stems as the index does. FTS5 does the work, in a database in memory."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing

from agentlog_query.model.passages import TOKENIZER


def find_stems(
    texts: Sequence[str], wanted: Collection[str] | None = None
) -> Iterator[tuple[int, int, str]]:
    """Yield the number of the text, the place in it and the stem, of all words or those wanted."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', {TOKENIZER})")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(texts, instance)")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        db.commit()
        query = "SELECT doc, offset, term FROM stems"
        if wanted is None:
            yield from db.execute(query)
        else:
            query += " WHERE term IN (SELECT value FROM json_each(?))"
            yield from db.execute(query, (json.dumps(list(wanted)),))


def stems_of(words: Sequence[str]) -> dict[str, str]:
    """Return the stem of each word that the index takes for exactly one."""
    found: dict[int, list[str]] = {}
    for number, _, stem in find_stems(words):
        found.setdefault(number, []).append(stem)
    return {words[number]: stems[0] for number, stems in found.items() if len(stems) == 1}
