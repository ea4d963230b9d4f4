"""What reports, and the user's own SQL, can use beside the warehouse's tables."""

from __future__ import annotations

import json
import sqlite3

from agentlog_query.usage.cost_view import add_cost_view
from agentlog_writer.home import Home


def add_functions(home: Home, db: sqlite3.Connection) -> None:
    add_cost_view(home, db)
    db.create_function("nearest_rank", 2, _nearest_rank, deterministic=True)


def _nearest_rank(numbers: str | None, share: int) -> float | None:
    """Return a percentile of numbers that are separated by commas."""
    values: list[float] = sorted(json.loads(f"[{numbers or ''}]"))
    return values[(share * len(values) - 1) // 100] if values else None
