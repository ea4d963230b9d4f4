"""Cost for SQL: the view `request_cost`."""

from __future__ import annotations

import sqlite3
from functools import cache

from agentlog_query.usage.prices import Prices, dollars
from agentlog_query.usage.slots import AMOUNTS, REQUESTS, TOKEN_COLUMNS

_VIEW = f"""
    CREATE TEMP VIEW IF NOT EXISTS request_cost AS
    SELECT id AS message_id, session_id, created_at, model, git_branch, {", ".join(TOKEN_COLUMNS)},
        estimated_cost(model, created_at, context, {", ".join(AMOUNTS)}) AS cost
    FROM ({REQUESTS})
"""


def add_cost_view(db: sqlite3.Connection) -> None:
    """Give one connection the view. The file is not written, and prices load on first use."""
    prices = cache(Prices.load)

    def estimated_cost(model: str | None, at: int, context: int, *amounts: int) -> float | None:
        return dollars(prices()[model].cost(at, context, amounts))

    db.create_function("estimated_cost", 3 + len(AMOUNTS), estimated_cost, deterministic=True)
    db.execute(_VIEW)
