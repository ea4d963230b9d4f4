"""The geometry of charts, in percent, so that one SVG fits any width with its text unscaled."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentlog_query.filters.dates import local_time
from agentlog_query.filters.periods import Bucket

_MAX_TICKS = 5
_TICK_FORMATS = {"hour": "%H:%M", "day": "%b %d", "week": "%b %d", "month": "%b %Y"}
_TITLE_FORMATS = {
    "hour": "%b %d, %H:%M",
    "day": "%a %b %d, %Y",
    "week": "Week of %b %d, %Y",
    "month": "%B %Y",
}


class Point(NamedTuple):
    bucket: Bucket
    value: float
    text: str
    link: str


class ChartColumn(NamedTuple):
    left: float
    width: float
    height: float
    title: str
    tick: str
    link: str


class Chart(NamedTuple):
    columns: list[ChartColumn]
    # Each with its distance from the top, and its value.
    grid: list[tuple[float, str]]


class Bar(NamedTuple):
    """A row of a ranking. `parts` are the sizes of its coloured pieces, by their CSS class."""

    label: str
    link: str
    figure: str
    parts: dict[str, float]
    note: str = ""
    tag: str = ""


def column_chart(
    unit: str, points: Sequence[Point], axis_text: Callable[[float], str], min_step: float
) -> Chart:
    largest = max(point.value for point in points)
    step = _round_step(max(largest / 4, min_step))
    lines = max(math.ceil(largest / step), 1)
    width, every = 100 / len(points), math.ceil(len(points) / _MAX_TICKS)
    # Over more than a year, a day of the month says less than the year.
    tick_format = _TICK_FORMATS["month" if unit == "week" and len(points) > 52 else unit]
    columns = []
    for index, point in enumerate(points):
        start = local_time(point.bucket.since)
        has_tick = len(points) <= 7 or index % every == every // 2
        columns.append(
            ChartColumn(
                left=round(index * width, 3),
                width=round(width, 3),
                height=round(max(100 * point.value / (step * lines), point.value > 0), 2),
                title=f"{start.strftime(_TITLE_FORMATS[unit])}: {point.text}",
                tick=start.strftime(tick_format) if has_tick else "",
                link=point.link,
            )
        )
    grid = [(100 - 100 * line / lines, axis_text(line * step)) for line in range(lines + 1)]
    return Chart(columns, grid)


def _round_step(least: float) -> float:
    """Return the first of 1, 2, 5, 10, 20... that is large enough."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
