"""Ranked full-text search over everything logged."""

from __future__ import annotations

import re
import sqlite3
from typing import NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.filters.spelling import near_spellings
from agentlog_query.model.words import SEPARATOR, TOKENIZER, has_words, match_expression, spaced
from agentlog_query.scoping.conditions import active_condition, time_condition, undated_condition
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of, join, limit_clause, text_condition
from agentlog_query.store import Store
from agentlog_query.warehouse import Warehouse

_WORD = r"[^\W_]{3,}"
_MAX_RESPELLED_WORDS = 8
_SNIPPET_WORDS = 24
_SNIPPET_CHARS = 240
_MARK = "\uffff"
# FTS5's time to choose a snippet is quadratic in the matches, so long texts go in pieces.
_PIECE_CHARS = 8_000
_OVERLAP_CHARS = 1_000
# Listing every word reads the whole index; past this size we list only one initial letter.
_MAX_PARTS_FOR_ALL_WORDS = 100_000


class Hit(NamedTuple):
    """A text that has every term. `highlights` are the (start, end) of matches in `snippet`."""

    session: str
    short_id: str
    agent: str
    title: str | None
    repo_root: str | None
    parent: str | None
    message: str
    at: int
    kind: str
    snippet: str
    highlights: list[tuple[int, int]]


_HIT = """
    SELECT s.id, s.short_id, s.harness, s.title, s.repo_root, s.spawned_by_session_id, m.id, p.at,
        CASE p.kind WHEN 'text' THEN m.actor ELSE p.kind END, p.text
    FROM part p JOIN session s ON s.id = p.session_id JOIN message m ON m.id = p.message_id
    WHERE p.rowid = ?
"""
_MARKED = f"""
    SELECT snippet(piece, 0, '{_MARK}', '{_MARK}', '…', {_SNIPPET_WORDS}) FROM piece
    WHERE piece MATCH ?
"""


def search(
    warehouse: Warehouse,
    query: str,
    selection: Selection = EVERYTHING,
    limit: int = 30,
    offset: int = 0,
) -> Page[Hit]:
    """Return the texts that hold all words and phrases of `query`, best first.

    `query` is in the filter language, and adds to that of `selection`.
    """
    selection = selection._replace(query=f"{selection.query} {query}")
    found = Page(_matching_parts(warehouse, selection, limit, offset), limit)
    texts = wanted_texts(selection)
    return found.map(lambda part: _hit(warehouse, part, texts))


def suggest_query(
    warehouse: Warehouse, query: str, selection: Selection = EVERYTHING
) -> str | None:
    """Return a respelling of a query that finds nothing, if there is one that finds something.

    `query` replaces that of `selection`.
    """

    def finds(text: str) -> bool:
        return bool(_matching_parts(warehouse, selection._replace(query=text), 1))

    def respell(word: re.Match[str]) -> str:
        if word[0] not in wanted or finds(word[0]):
            return word[0]
        near = near_spellings(word[0], _indexed_words(warehouse, word[0].lower()), limit=10)
        return next(filter(finds, near), word[0])

    texts = wanted_texts(Selection(query=query))
    wanted = re.findall(_WORD, " ".join(texts))[:_MAX_RESPELLED_WORDS]
    respelled = re.sub(_WORD, respell, query)
    return respelled if respelled != query and finds(respelled) else None


def wanted_texts(selection: Selection) -> list[str]:
    if texts := selection.words():
        return texts
    raise QueryError("there is nothing to search for; give a word or a quoted phrase")


def searched_sessions(store: Store, selection: Selection) -> Sql:
    """Return the condition on `session s` for a search, whose words apply to each text instead."""
    # Ruling out whole sessions by the range is quicker than looking up each match's message.
    active = active_condition(store, selection._replace(query=""))
    return all_of([undated_condition(store, selection, without=[None]), active])


def _matching_parts(
    warehouse: Warehouse, selection: Selection, limit: int, offset: int = 0
) -> list[int]:
    texts = wanted_texts(selection)
    words = [text for text in texts if has_words(text)]
    conditions = [text_condition(text) for text in texts if not has_words(text)]
    conditions += (text_condition(text).inside("NOT {}") for text in selection.excluded_words())
    if (sessions := searched_sessions(warehouse, selection)) != ALWAYS:
        # The unary plus keeps SQLite from starting with the sessions' parts instead of the matches.
        conditions.append(sessions.inside("+p.session_id IN (SELECT id FROM session s WHERE {})"))
    if (in_range := time_condition(selection, "m.created_at")) != ALWAYS:
        conditions.append(in_range.inside("(SELECT {} FROM message m WHERE m.id = p.message_id)"))
    where = all_of(conditions)
    if words:
        parts = "CROSS JOIN part p ON p.rowid = part_fts.rowid" if conditions else ""
        where = all_of([Sql("part_fts MATCH ?", (match_expression(words),)), where])
        query = f"SELECT part_fts.rowid FROM part_fts {parts} WHERE {where.text}"
        query += " ORDER BY bm25(part_fts), part_fts.rowid DESC"
    else:
        query = f"SELECT p.rowid FROM part p WHERE {where.text} ORDER BY p.at DESC"
    rows = warehouse.db.execute(
        *join(" ", [Sql(query, where.parameters), limit_clause(limit, offset)])
    )
    return [row[0] for row in rows]


def _hit(warehouse: Warehouse, part: int, terms: list[str]) -> Hit:
    *row, text = warehouse.db.execute(_HIT, (part,)).fetchone()
    return Hit._make((*row, *snippet_of(warehouse.db, text, terms)))


def snippet_of(
    db: sqlite3.Connection, text: str, terms: list[str]
) -> tuple[str, list[tuple[int, int]]]:
    """Return a line of a text around a match, and where the matches are. Any `db` will do."""
    if words := [term for term in terms if has_words(term)]:
        return _snippet(_marked(db, spaced(text) or text, words))
    return _snippet(text.replace(terms[0], f"{_MARK}{terms[0]}{_MARK}"))


def _marked(db: sqlite3.Connection, text: str, words: list[str]) -> str:
    """Mark the first piece of a text that has one of the words."""
    any_word = " OR ".join(match_expression([word]) for word in words)
    db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.piece USING fts5(text, {TOKENIZER})")
    for start in range(0, len(text), _PIECE_CHARS):
        piece = text[max(start - _OVERLAP_CHARS, 0) : start + _PIECE_CHARS]
        db.execute("INSERT OR REPLACE INTO piece (rowid, text) VALUES (1, ?)", (piece,))
        if marked := db.execute(_MARKED, (any_word,)).fetchone():
            return str(marked[0])
    return text[:_SNIPPET_CHARS]


def _snippet(marked: str) -> tuple[str, list[tuple[int, int]]]:
    """Return a line of text around the first match, and where the matches are in it."""
    start = max(marked.find(_MARK) - _SNIPPET_CHARS // 2, 0)
    line = " ".join(marked[start : start + 8 * _SNIPPET_CHARS].replace(SEPARATOR, "").split())
    text, highlights = "…" * bool(start), []
    for index, piece in enumerate(line.split(_MARK)):
        if len(text) >= _SNIPPET_CHARS:
            break
        if index % 2:
            highlights.append((len(text), len(text) + len(piece)))
        elif len(text) + len(piece) > _SNIPPET_CHARS:
            piece = piece[: _SNIPPET_CHARS - len(text)] + "…"
        text += piece
    return text, highlights


def _indexed_words(warehouse: Warehouse, like: str) -> list[str]:
    db = warehouse.db
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.word USING fts5vocab(main, part_fts, row)")
    last_part = warehouse.value("SELECT max(rowid) FROM part_stored") or 0
    is_large = last_part > _MAX_PARTS_FOR_ALL_WORDS
    first, last = (like[0], like[0] + _MARK) if is_large else ("", _MARK)
    rows = db.execute(
        "SELECT term FROM word WHERE term >= ? AND term < ? AND abs(length(term) - ?) <= 3"
        " ORDER BY doc DESC",
        (first, last, len(like)),
    )
    return [row[0] for row in rows]
