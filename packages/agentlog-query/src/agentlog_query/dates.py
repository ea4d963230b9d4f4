"""Dates as people type them. Days are cut at local midnight."""

from __future__ import annotations

import time
from datetime import date, datetime

from agentlog_query.errors import QueryError

DAY_MS = 86_400_000


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def local_time(at: int) -> datetime:
    """Return epoch milliseconds in the user's time zone."""
    return datetime.fromtimestamp(at / 1000).astimezone()


def day_start(day: date) -> int:
    """Return the epoch milliseconds at which a local day begins."""
    return round(datetime(day.year, day.month, day.day).timestamp() * 1000)


def days_ago(days: int) -> int:
    return now_ms() - days * DAY_MS


def parse_moment(text: str) -> int:
    """Return the epoch milliseconds at which the typed day begins."""
    try:
        return day_start(date.fromisoformat(text))
    except ValueError:
        raise QueryError(f"{text!r} is not a date; write it like 2025-01-31") from None
