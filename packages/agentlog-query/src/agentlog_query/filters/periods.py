"""Periods of time: named ranges such as `7d`, and the hours, days, weeks and months of charts."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from agentlog_query.filters.dates import DAY_MS, local_time

# How many local days each covers, today included.
NAMED_RANGES = {"today": 1, "7d": 7, "30d": 30, "all": None}
LONGEST_CHART_MS = 3653 * DAY_MS


class Bucket(NamedTuple):
    """From `since` up to `until`, in epoch ms. `name` is what `usage` calls its period."""

    name: str
    since: int
    until: int


class _Unit(NamedTuple):
    max_days: int
    floor: Callable[[datetime], datetime]
    # Added to the start of one period, it lands in the next.
    step: timedelta
    # A period is named by this many characters of its start in ISO format.
    name_chars: int

    def name(self, moment: datetime) -> str:
        return self.floor(moment).isoformat()[: self.name_chars]


def _midnight(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day)


UNITS = {
    "hour": _Unit(1, lambda at: _midnight(at).replace(hour=at.hour), timedelta(hours=1), 16),
    "day": _Unit(100, _midnight, timedelta(1), 10),
    "week": _Unit(700, lambda at: _midnight(at) - timedelta(at.weekday()), timedelta(7), 10),
    "month": _Unit(10**9, lambda at: _midnight(at).replace(day=1), timedelta(31), 7),
}


def period_name(unit: str, at: int) -> str | None:
    """Return the name of the local hour, day, week or month that holds a moment."""
    try:
        return UNITS[unit].name(local_time(at))
    except (ValueError, OverflowError, OSError):
        return None  # Some programs write the year 1 for a time that they do not know.


def named_range(name: str) -> tuple[str, str]:
    """Return its first and last day, as `since:` and `until:` take them; empty for all time."""
    days, today = NAMED_RANGES[name], date.today()
    return (str(today - timedelta(days - 1)), str(today)) if days else ("", "")


def typed_bounds(since: int, until: int) -> tuple[str, str]:
    """Return what to type after `since:` and `until:` for a span of epoch ms."""
    start, end = _wall_clock(since), _wall_clock(until)
    return (
        str(start.date()) if start == _midnight(start) else start.isoformat(),
        str(end.date() - timedelta(1)) if end == _midnight(end) else end.isoformat(),
    )


def previous_start(since: int, until: int) -> int:
    """Return the start of the range that ends at `since`, and is as long by the local clock."""
    start, end = _wall_clock(since), _wall_clock(until)
    return _epoch_ms(max(start - min(end - start, start - _wall_clock(0)), _wall_clock(DAY_MS)))


def cut_into_buckets(since: int, until: int) -> tuple[str, list[Bucket]]:
    """Return the unit that suits a span, and its periods; the first and last are cut to fit."""
    days = round((until - since) / DAY_MS)
    name, unit = next(each for each in UNITS.items() if days <= each[1].max_days)
    buckets, start = [], unit.floor(_wall_clock(since))
    while _epoch_ms(start) < until:
        end = unit.floor(start + unit.step)
        span = max(_epoch_ms(start), since), min(_epoch_ms(end), until)
        # The hour that a change of clocks skips is empty.
        if span[0] < span[1]:
            buckets.append(Bucket(unit.name(start), *span))
        start = end
    return name, buckets


def _wall_clock(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000)


def _epoch_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
