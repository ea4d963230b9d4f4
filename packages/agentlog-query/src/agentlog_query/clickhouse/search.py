"""`search` in ClickHouse: its text index finds the texts, which are ranked as FTS5 does."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from math import log

from agentlog_query.clickhouse.store import ClickHouse, has_text, phrase_of
from agentlog_query.clickhouse.tables import live
from agentlog_query.model.words import has_words
from agentlog_query.scoping.conditions import time_condition
from agentlog_query.search import Hit, searched_sessions, snippet_of, wanted_texts
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of, join, limit_clause

_SESSIONS = """
    SELECT id, short_id, harness, title, repo_root, spawned_by_session_id FROM session WHERE id IN ?
"""
# BM25 for one phrase, with k1 = 1.2 and b = 0.75. Its values are its weight, the phrase twice, and
# the mean length of a text.
_SCORE = """? * countSubstrings(words, ?)
    / (countSubstrings(words, ?) + 1.2 * (0.25 + 0.75 * word_count / ?))"""
_LEAST_WEIGHT = 1e-6


def search(
    remote: ClickHouse,
    query: str,
    selection: Selection = EVERYTHING,
    limit: int = 30,
    offset: int = 0,
) -> Page[Hit]:
    selection = selection._replace(query=f"{selection.query} {query}")
    texts = wanted_texts(selection)
    conditions = [*map(has_text, texts), time_condition(selection, "message_at")]
    conditions += (has_text(text).inside("NOT {}") for text in selection.excluded_words())
    if (sessions := searched_sessions(remote, selection)) != ALWAYS:
        conditions.append(sessions.inside("session_id IN (SELECT id FROM session s WHERE {})"))
    select = f"SELECT session_id, message_id, at, source, text FROM {live('part')} WHERE {{}}"
    order = _order(remote, list(filter(has_words, texts)))
    statement = join(" ", [all_of(conditions).inside(select), order, limit_clause(limit, offset)])
    page = Page(remote.db.execute(*statement), limit)
    found = {row[0]: row for row in remote.db.execute_for({r[0] for r in page.rows}, _SESSIONS)}
    # A session that is being pushed has its texts before its own row.
    page.rows = [row for row in page.rows if row[0] in found]
    with closing(sqlite3.connect(":memory:")) as db:
        return page.map(lambda r: Hit._make((*found[r[0]], *r[1:4], *snippet_of(db, r[4], texts))))


def _order(remote: ClickHouse, phrases: list[str]) -> Sql:
    newest = "at DESC, session_id, _number DESC"
    if not phrases:
        return Sql(f"ORDER BY {newest}")
    ((parts, words),) = remote.db.execute(
        f"SELECT sum(parts), sum(word_count) FROM {live('session')}"
    )
    scores = []
    for text in phrases:
        weight, phrase = 1.0, phrase_of(text)
        if len(phrases) > 1:
            holding = remote.value(
                *has_text(text).inside(f"SELECT count() FROM {live('part')} WHERE {{}}")
            )
            weight = max(log((max(parts - holding, 0) + 0.5) / (holding + 0.5)), _LEAST_WEIGHT)
        scores.append(Sql(_SCORE, (weight, phrase, phrase, words / max(parts, 1))))
    return join(" + ", scores).inside(f"ORDER BY {{}} DESC, {newest}")
