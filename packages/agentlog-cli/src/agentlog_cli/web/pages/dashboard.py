"""The dashboard, with its headline figures and its charts over time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TypeVar

from flask import current_app, redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.output import count
from agentlog_cli.render.figures import cost_text, duration
from agentlog_cli.web.panels import current_history, current_params, macro, panel, routes
from agentlog_cli.web.params import PageParams
from agentlog_query import dashboard
from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import local_time
from agentlog_query.filters.periods import Bucket
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_query.usage.totals import UsageTotals

_MAX_TICKS = 5
_TICK_FORMATS = {"hour": "%H:%M", "day": "%b %d", "week": "%b %d", "month": "%b %Y"}
_TITLE_FORMATS = {
    "hour": "%b %d, %H:%M",
    "day": "%a %b %d, %Y",
    "week": "Week of %b %d, %Y",
    "month": "%B %Y",
}

T = TypeVar("T")
# For each column of a chart, its value and its text.
Points = Mapping[Bucket, tuple[float, str]]


@routes.get("/")
def dashboard_page() -> ResponseReturnValue:
    if current_app.config["REMOTE"]:
        return redirect(current_params().link_keeping_all("/sessions"))
    history, params, problem = current_history(), current_params(), None
    if params.range == "all" and not params["range"]:
        # A week, unless nothing happened in it.
        params = params.replace(
            range="7d" if _has_sessions(params.replace(range="7d", q=None)) else "all"
        )
    try:
        params.selection.check()
    except QueryError as error:
        problem = str(error)
    is_empty = not problem and not _has_sessions(params.replace(q=None))
    return render_template(
        "dashboard.html",
        params=params,
        problem=problem,
        is_empty=is_empty,
        has_labels=history.has_model_labels(),
        unfinished=dashboard.UNFINISHED,
        has_history=not is_empty
        or _has_sessions(params.replace(q=None, project=None, range="all")),
    )


def _has_sessions(params: PageParams) -> bool:
    return bool(current_history().session_ids(params.selection, 1).rows)


def _add_figure(
    name: str,
    measure: Callable[[History, Selection], T],
    describe: Callable[[T], tuple[float | None, str]],
    link: str,
    better: int = 0,
    **link_params: str,
) -> None:
    """Register a headline figure. `describe` returns its value, to compare, and its text.

    A percentage has `better`: 1 if more is better, and -1 if less is. Its change is in points.
    """

    @panel(name)
    def render(history: History, params: PageParams) -> Markup:
        value, text = describe(measure(history, params.selection))
        previous = dashboard.previous_range(params.selection)
        before, earlier_text = describe(measure(history, previous)) if previous else (None, "")
        change = None
        if value is not None and before is not None and (better or before):
            change = round(value - before, 1) if better else round(100 * (value / before - 1))
        unit, earlier = " pts" if better else "%", "" if before is None else earlier_text
        target = params.link(link, **link_params)
        return macro("cards.html", "figure", text, target, change, unit, better, earlier)


def _cost(total: UsageTotals) -> tuple[float | None, str]:
    return total.cost, cost_text(total) if total.requests else "–"


def _percent(percent: float | None) -> tuple[float | None, str]:
    if percent is None:
        return None, "–"
    # Rounded first, so that the change is the difference between the two figures shown.
    return round(percent, 1), f"{percent:.1f}%"


_add_figure("session-count", dashboard.count_sessions, lambda n: (n, f"{n:,}"), "/sessions")
_add_figure("total-cost", dashboard.total_usage, _cost, "/usage", by="session")
_add_figure("active-time", dashboard.active_ms, lambda ms: (ms, duration(ms)), "/reports/turn-time")
_add_figure("problem-share", dashboard.problem_percent, _percent, "/calls", -1, only="problem")
_add_figure("finished-share", dashboard.finished_percent, _percent, "/reports/outcomes", 1)


@panel("activity")
def _activity(history: History, params: PageParams) -> Markup:
    unit, counts = dashboard.sessions_over_time(history, params.selection)
    if not any(counts.values()):
        return macro("pieces.html", "nothing", "No sessions in this range.")
    points = {bucket: (number, count(number, "session")) for bucket, number in counts.items()}
    chart = _chart(unit, points, "{:,.0f}".format, min_step=1)
    caption = f"Sessions active each {unit}"
    return macro("cards.html", "chart", *chart, caption, "blue", params, "/sessions")


@panel("spending")
def _spending(history: History, params: PageParams) -> Markup:
    unit, usages = dashboard.usage_over_time(history, params.selection)
    if not any(usage and usage.cost for usage in usages.values()):
        return macro("pieces.html", "nothing", "No priced requests in this range.")
    points = {
        bucket: (usage.cost or 0, cost_text(usage)) if usage else (0, "no requests")
        for bucket, usage in usages.items()
    }
    chart = _chart(unit, points, lambda d: f"${d:,.2f}".removesuffix(".00"), min_step=0.01)
    caption = f"Estimated at API prices, by {unit}"
    return macro("cards.html", "chart", *chart, caption, "teal", params, "/usage", by="session")


def _chart(
    unit: str, points: Points, axis_text: Callable[[float], str], min_step: float
) -> tuple[list[dict[str, object]], list[tuple[float, str]]]:
    """Return a chart's columns, and each grid line's distance from the top and its label.

    Lengths are in percent, so that one SVG fits any width with its text unscaled.
    """
    largest = max(value for value, _ in points.values())
    step = _round_step(max(largest / 4, min_step))
    lines = max(math.ceil(largest / step), 1)
    width, every = 100 / len(points), math.ceil(len(points) / _MAX_TICKS)
    # Over more than a year, a day of the month says less than the year.
    tick_format = _TICK_FORMATS["month" if unit == "week" and len(points) > 52 else unit]
    columns: list[dict[str, object]] = []
    for index, (bucket, (value, text)) in enumerate(points.items()):
        start = local_time(bucket.since)
        has_tick = len(points) <= 7 or index % every == every // 2
        column = {
            "left": round(index * width, 3),
            "width": round(width, 3),
            "height": round(max(100 * value / (step * lines), value > 0), 2),
            "title": f"{start.strftime(_TITLE_FORMATS[unit])}: {text}",
            "tick": start.strftime(tick_format) if has_tick else "",
            "bucket": bucket,
        }
        columns.append(column)
    return columns, [(100 - 100 * n / lines, axis_text(n * step)) for n in range(lines + 1)]


def _round_step(least: float) -> float:
    """Return the first of 1, 2, 5, 10, 20... that is large enough."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
