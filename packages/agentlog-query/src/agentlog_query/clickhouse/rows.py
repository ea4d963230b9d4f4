"""Reading the rows for ClickHouse from a scratch warehouse, which the usual indexer has filled."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from agentlog_query.clickhouse.tables import shown_columns, stored_columns
from agentlog_query.clickhouse.words import joined, words_of
from agentlog_query.model.passages import PLACE_BITS
from agentlog_query.recalling.stored_passages import IS_NARRATION
from agentlog_query.sessions import describe_session, with_subagents
from agentlog_query.sqlite.shared_queries import retry_loops
from agentlog_query.sqlite.usage_slots import AMOUNTS, REQUESTS, SLOT_MS
from agentlog_query.usage.cost_view import add_cost_view
from agentlog_query.usage.prices import Prices
from agentlog_query.usage.totals import GROUPS_OF_TOP
from agentlog_query.warehouse import Warehouse

_TOPS = ", ".join(f"{value} AS top_{name}" for name, value in GROUPS_OF_TOP.items())
# Each selects the rows of the session `?1`. New rows come last, so that earlier ones stay in place.
_SOURCES = {
    "message": "message WHERE session_id = ?1 ORDER BY seq",
    "tool_call": """(SELECT c.* FROM tool_call t JOIN labelled_call c USING (id)
        WHERE t.session_id = ?1 ORDER BY t.rowid)""",
    "link": "link WHERE child_session_id = ?1 ORDER BY parent_session_id, parent_tool_call_id",
    "label": """label WHERE record_id IN (
        SELECT ?1 UNION ALL SELECT id FROM tool_call WHERE session_id = ?1
    ) ORDER BY labelled_at, record_id, name""",
    "request_cost": f"""(
        SELECT c.*, r.context, r.tokens_cache_write_1h, r.reported_nanodollars, {_TOPS}
        FROM ({REQUESTS}) r CROSS JOIN request_cost c ON c.message_id = r.id
            JOIN session s ON s.id = ?1 JOIN session top ON top.id = s.root_session_id
        WHERE r.session_id = ?1 ORDER BY r.seq)""",
    "usage_sum": f"""(
        SELECT model, git_branch, service_tier, {_TOPS}, min(created_at) AS created_at,
            min(context) AS least_context, max(context) AS context, count(*) AS requests,
            max(output_is_partial) AS tokens_are_lower_bound,
            {", ".join(f"CAST(total({column}) AS INTEGER) AS {column}" for column in AMOUNTS)}
        FROM ({REQUESTS}) r
            JOIN session s ON s.id = ?1 JOIN session top ON top.id = s.root_session_id
        WHERE r.session_id = ?1
        GROUP BY r.created_at / {SLOT_MS}, model, git_branch, service_tier,
            r.reported_nanodollars > 0, rate_of(model, service_tier, r.context)
        ORDER BY min(seq))""",
}
_PARTS = """
    SELECT p.message_id, p.idx, p.kind, p.at, p.tool_call_id, p.record_id, p.text,
        CASE p.kind WHEN 'text' THEN m.actor ELSE p.kind END, m.created_at
    FROM part p JOIN message m ON m.id = p.message_id WHERE p.session_id = ? ORDER BY p.rowid
"""
_PASSAGES = f"""
    SELECT g.id, g.kind, p.text, g.start, g.end, p.message_id, p.at, {IS_NARRATION}
    FROM passage g JOIN part p ON p.rowid = g.part WHERE g.id BETWEEN ? AND ? ORDER BY g.id
"""
_TITLE = f"""
    SELECT number << {PLACE_BITS}, p.title, passages, started_at
    FROM passage_session p JOIN session s ON s.id = p.session_id WHERE s.id = ?
"""


class SessionRows:
    """Gives each session's rows, with the values of `stored_columns`. Ask for `session` last."""

    def __init__(self, scratch: Warehouse) -> None:
        self._scratch, self._db = scratch, scratch.db
        add_cost_view(scratch.home, self._db)
        prices = Prices(scratch.home)

        def rate_of(model: str | None, tier: str | None, context: int) -> int:
            return bisect_left(prices[model, tier].thresholds, context)

        self._db.create_function("rate_of", 3, rate_of)
        self._db.execute(
            "CREATE VIRTUAL TABLE temp.stem USING fts5vocab(main, passage_fts, instance)"
        )
        stems = "SELECT doc, group_concat(term, ' ') FROM temp.stem GROUP BY doc"
        self._stems = dict(self._db.execute(stems))
        retrying = self._db.execute(f"SELECT session_id FROM ({retry_loops('tool_call')})")
        self._retrying = {session for (session,) in retrying}
        self._counts: Counter[tuple[str, str]] = Counter()

    def of(self, table: str, session: str) -> Iterator[Sequence[Any]]:
        if table in ("part", "passage", "session"):
            rows: Iterator[Sequence[Any]] = getattr(self, f"_{table}_rows")(session)
            return rows
        columns = ", ".join(f'"{column}"' for column in stored_columns(table))
        source = _SOURCES.get(table, f"{table} WHERE session_id = ?1")
        return self._db.execute(f"SELECT {columns} FROM {source}", (session,))

    def _part_rows(self, session: str) -> Iterator[Sequence[Any]]:
        parts = count = 0
        for *shown, source, message_at in self._db.execute(_PARTS, (session,)):
            words = words_of(shown[-1] or "")
            parts, count = parts + 1, count + len(words)
            yield *shown, joined(words), len(words), source, message_at
        self._counts.update({(session, "parts"): parts, (session, "words"): count})

    def _passage_rows(self, session: str) -> Iterator[Sequence[Any]]:
        for first, title, count, started in self._db.execute(_TITLE, (session,)).fetchall():
            self._counts[session, "passages"] = count
            yield "title", title, "", started, 0, 0, self._stems.get(first, "")
            for key, kind, text, start, end, *rest in self._db.execute(
                _PASSAGES, (first, first + count)
            ):
                yield kind, text[start:end], *rest, start, self._stems.get(key, "")

    def _session_rows(self, session: str) -> Iterator[Sequence[Any]]:
        """What takes many small queries in SQLite is worked out here, once."""
        columns = ", ".join(f'"{column}"' for column in shown_columns("session") if column != "id")
        for row in self._db.execute(f"SELECT {columns} FROM session WHERE id = ?", (session,)):
            info = describe_session(self._scratch, session)
            texts = (_json(info._asdict()), _json(with_subagents(self._scratch, session)))
            counts = (self._counts[session, name] for name in ("passages", "parts", "words"))
            yield *row, *texts, info.project_name, int(session in self._retrying), *counts


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
