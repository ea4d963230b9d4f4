"""Ranked full-text search over everything logged."""

from __future__ import annotations

import re
from typing import NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.selection import (
    ALWAYS,
    EVERYTHING,
    Page,
    Selection,
    Sql,
    all_of,
    fetch_limit,
    session_condition,
)
from agentlog_query.spelling import near_spellings
from agentlog_query.warehouse import Warehouse
from agentlog_query.words import SEPARATOR, has_words, match_expression, split_terms

MAX_QUERY_CHARS = 2000
_SNIPPET_WORDS = 24
_SNIPPET_CHARS = 240
_MARK = "\uffff"
# Listing every word reads the whole index; past this size only words with the same initial are.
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
        CASE p.kind WHEN 'text' THEN m.actor ELSE p.kind END
    FROM part p JOIN session s ON s.id = p.session_id JOIN message m ON m.id = p.message_id
    WHERE p.rowid = ?
"""


def search(
    warehouse: Warehouse, query: str, selection: Selection = EVERYTHING, limit: int = 30
) -> Page[Hit]:
    """Return the texts that hold all words and quoted phrases of `query`, best first."""
    terms = _terms(query)
    found = Page(_matching_parts(warehouse, terms, selection, fetch_limit(limit)), limit)
    page = Page([_hit(warehouse, part, terms) for part in found.rows], limit)
    page.has_more = found.has_more
    return page


def suggest_query(
    warehouse: Warehouse, query: str, selection: Selection = EVERYTHING
) -> str | None:
    """Return a respelling of a query that finds nothing, if there is one that finds something."""

    def respell(word: re.Match[str]) -> str:
        if _matching_parts(warehouse, [word[0]], selection, 1):
            return word[0]
        near = near_spellings(word[0], _indexed_words(warehouse, word[0].lower()), limit=10)
        return next((w for w in near if _matching_parts(warehouse, [w], selection, 1)), word[0])

    respelled = re.sub(r"[^\W_]{3,}", respell, query)
    finds = respelled != query and _matching_parts(warehouse, _terms(respelled), selection, 1)
    return respelled if finds else None


def _terms(query: str) -> list[str]:
    if len(query) > MAX_QUERY_CHARS:
        raise QueryError(f"a search can have {MAX_QUERY_CHARS} characters at most; shorten it")
    if terms := split_terms(query):
        return terms
    raise QueryError("there is nothing to search for; give a word or a quoted phrase")


def _matching_parts(
    warehouse: Warehouse, terms: list[str], selection: Selection, limit: int
) -> list[int]:
    words = [term for term in terms if has_words(term)]
    conditions = [Sql("instr(p.text, ?)", (term,)) for term in terms if not has_words(term)]
    sessions = session_condition(warehouse, selection)
    if sessions != ALWAYS:
        chosen = f"+p.session_id IN (SELECT s.id FROM session s WHERE {sessions.text})"
        conditions.append(Sql(chosen, sessions.parameters))
    where = all_of(conditions)
    if not words:
        query = f"SELECT p.rowid FROM part p WHERE {where.text} ORDER BY p.at DESC LIMIT ?"
        return [row[0] for row in warehouse.db.execute(query, (*where.parameters, limit))]
    join = "CROSS JOIN part p ON p.rowid = part_fts.rowid" if conditions else ""
    rows = warehouse.db.execute(
        f"SELECT part_fts.rowid FROM part_fts {join} WHERE part_fts MATCH ? AND {where.text}"
        " ORDER BY bm25(part_fts), part_fts.rowid DESC LIMIT ?",
        (match_expression(words), *where.parameters, limit),
    )
    return [row[0] for row in rows]


def _hit(warehouse: Warehouse, part: int, terms: list[str]) -> Hit:
    if words := [term for term in terms if has_words(term)]:
        marked = warehouse.value(
            f"SELECT snippet(part_fts, 0, ?1, ?1, '…', {_SNIPPET_WORDS}) FROM part_fts"
            " WHERE part_fts MATCH ?2 AND rowid = ?3",
            (_MARK, match_expression(words), part),
        )
    else:
        text = warehouse.value("SELECT text FROM part WHERE rowid = ?", (part,))
        marked = text.replace(terms[0], f"{_MARK}{terms[0]}{_MARK}")
    facts = warehouse.db.execute(_HIT, (part,)).fetchone()
    return Hit._make((*facts, *_snippet(marked)))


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
    is_large = (warehouse.value("SELECT max(rowid) FROM part") or 0) > _MAX_PARTS_FOR_ALL_WORDS
    first, last = (like[0], like[0] + _MARK) if is_large else ("", _MARK)
    rows = db.execute(
        "SELECT term FROM word WHERE term >= ? AND term < ? AND abs(length(term) - ?) <= 3"
        " ORDER BY doc DESC",
        (first, last, len(like)),
    )
    return [row[0] for row in rows]
