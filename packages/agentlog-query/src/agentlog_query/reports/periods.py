"""Date ranges: named ones such as `7d`, the previous range, and a chart's time buckets."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from agentlog_query.filters.dates import DAY_MS
from agentlog_query.selection import Selection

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
    name_format: str


def _midnight(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day)


_UNITS = {
    "hour": _Unit(
        1, lambda at: _midnight(at).replace(hour=at.hour), timedelta(hours=1), "%Y-%m-%dT%H:%M"
    ),
    "day": _Unit(100, _midnight, timedelta(1), "%Y-%m-%d"),
    "week": _Unit(
        700, lambda at: _midnight(at) - timedelta(at.weekday()), timedelta(7), "%Y-%m-%d"
    ),
    "month": _Unit(10**9, lambda at: _midnight(at).replace(day=1), timedelta(31), "%Y-%m"),
}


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


def previous_range(selection: Selection) -> Selection | None:
    """Return the selection for the previous range of the same length, if it has both ends."""
    if selection.since is None or selection.until is None or selection.since <= 0:
        return None
    start, end = _wall_clock(selection.since), _wall_clock(selection.until)
    earlier = max(start - min(end - start, start - _wall_clock(0)), _wall_clock(DAY_MS))
    return selection._replace(since=_epoch_ms(earlier), until=selection.since)


def cut_into_buckets(since: int, until: int) -> tuple[str, list[Bucket]]:
    """Return the unit that suits a span, and its periods; the first and last are cut to fit."""
    days = round((until - since) / DAY_MS)
    name, unit = next(each for each in _UNITS.items() if days <= each[1].max_days)
    buckets, start = [], unit.floor(_wall_clock(since))
    while _epoch_ms(start) < until:
        end = unit.floor(start + unit.step)
        span = max(_epoch_ms(start), since), min(_epoch_ms(end), until)
        # The hour that a change of clocks skips is empty.
        if span[0] < span[1]:
            buckets.append(Bucket(start.strftime(unit.name_format), *span))
        start = end
    return name, buckets


def _wall_clock(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000)


def _epoch_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
