"""Cutting text into the words that SQLite's index finds, for ClickHouse to index the same."""

from __future__ import annotations

import re
import sqlite3
from contextlib import closing
from functools import cache

from agentlog_query.model.words import TOKENIZER, spaced

_ASCII = bytes(
    ord(c.lower() if c.isalnum() else " ") if c.isascii() else ord(c) for c in map(chr, range(256))
)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


def words_of(text: str) -> list[bytes]:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _as_indexed(found[0]), spaced(text) or text)
    return text.encode("utf-8", "replace").translate(_ASCII).split()


def joined(words: list[bytes]) -> str:
    """Return words as they are stored. Each has its own two spaces, so repeats can be counted."""
    return f" {b'  '.join(words).decode()} "


@cache
def _as_indexed(character: str) -> str:
    """Ask FTS5 what it makes of a character: a letter, nothing, or the end of a word."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, {TOKENIZER})")
        db.execute("CREATE VIRTUAL TABLE words USING fts5vocab(texts, row)")
        db.execute("INSERT INTO texts VALUES (?)", (f"a{character}b".encode(errors="replace"),))
        words = [word for (word,) in db.execute("SELECT term FROM words")]
    return str(words[0][1:-1]) if len(words) == 1 else " "
