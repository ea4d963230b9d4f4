"""Cost for SQL: the view `request_cost`."""

from __future__ import annotations

import sqlite3
from functools import cache

from agentlog_query.sqlite.usage_slots import AMOUNTS, REQUESTS, TOKEN_COLUMNS
from agentlog_query.usage.prices import Prices, dollars
from agentlog_writer.home import Home

_REQUEST = f"model, service_tier, created_at, context, {', '.join(AMOUNTS)}"
# Only a service tier or a search can lack a price where the tokens have one. Asking for no other
# request saves a call into Python on each row.
_VIEW = f"""
    CREATE TEMP VIEW IF NOT EXISTS request_cost AS
    SELECT id AS message_id, session_id, created_at, model, git_branch, {", ".join(TOKEN_COLUMNS)},
        estimated_cost({_REQUEST}) AS cost, service_tier, web_searches,
        output_is_partial AS tokens_are_lower_bound,
        CASE WHEN output_is_partial THEN 1
            WHEN service_tier NOTNULL OR web_searches THEN is_partly_priced({_REQUEST})
            ELSE 0 END AS cost_is_lower_bound
    FROM ({REQUESTS})
"""


def add_cost_view(home: Home, db: sqlite3.Connection) -> None:
    """Give one connection the view. The file is not written, and prices load on first use."""
    prices = cache(lambda: Prices(home))

    def estimated_cost(
        model: str | None, tier: str | None, at: int, context: int, *amounts: int
    ) -> float | None:
        return dollars(prices()[model, tier].cost(at, context, amounts).picodollars)

    def is_partly_priced(
        model: str | None, tier: str | None, at: int, context: int, *amounts: int
    ) -> bool:
        cost = prices()[model, tier].cost(at, context, amounts)
        return cost.picodollars is not None and bool(cost.unpriced)

    for function in (estimated_cost, is_partly_priced):
        db.create_function(function.__name__, 4 + len(AMOUNTS), function, deterministic=True)
    db.execute(_VIEW)
