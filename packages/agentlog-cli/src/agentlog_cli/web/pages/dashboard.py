"""The dashboard, with its headline figures and its charts over time."""

from __future__ import annotations

from collections.abc import Callable

from flask import render_template
from markupsafe import Markup

from agentlog_cli.output import count
from agentlog_cli.render.figures import cost_text, duration
from agentlog_cli.web.charts import Point, column_chart
from agentlog_cli.web.panels import current_history, current_params, macro, panel, routes
from agentlog_cli.web.params import PageParams
from agentlog_query import dashboard
from agentlog_query.errors import QueryError
from agentlog_query.history import History
from agentlog_query.selection import Selection

# A figure's value, to compare, and its text.
Measure = Callable[[History, Selection], tuple["float | None", str]]


@routes.get("/")
def dashboard_page() -> str:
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


def _figure(
    name: str, link: Callable[[PageParams], str], *, better: int = 0, is_share: bool = False
) -> Callable[[Measure], Measure]:
    """Register a headline figure. `better` is 1 if more is better, and -1 if less is."""

    def register(measure: Measure) -> Measure:
        @panel(name)
        def render(history: History, params: PageParams) -> Markup:
            value, text = measure(history, params.selection)
            previous = dashboard.previous_range(params.selection)
            before, earlier_text = measure(history, previous) if previous else (None, "")
            change = None
            if value is not None and before is not None and (is_share or before):
                change = round(value - before, 1) if is_share else round(100 * (value / before - 1))
            return macro(
                "cards.html",
                "figure",
                text,
                link(params),
                change=change,
                unit=" pts" if is_share else "%",
                better=better,
                earlier=earlier_text if before is not None else "",
            )

        return measure

    return register


@_figure("session-count", lambda params: params.link("/sessions"))
def _session_count(history: History, selection: Selection) -> tuple[float, str]:
    number = dashboard.count_sessions(history, selection)
    return number, f"{number:,}"


@_figure("total-cost", lambda params: params.link("/usage", by="session"))
def _total_cost(history: History, selection: Selection) -> tuple[float | None, str]:
    total = history.usage("model", selection).total
    return total.cost, cost_text(total) if total.requests else "–"


@_figure("active-time", lambda params: params.link("/reports/turn-time"))
def _active_time(history: History, selection: Selection) -> tuple[float, str]:
    active = dashboard.active_ms(history, selection)
    return active, duration(active)


@_figure(
    "problem-share", lambda params: params.link("/calls", only="problem"), better=-1, is_share=True
)
def _problem_share(history: History, selection: Selection) -> tuple[float | None, str]:
    return _percent(dashboard.problem_percent(history, selection))


@_figure("finished-share", lambda params: params.link("/reports/outcomes"), better=1, is_share=True)
def _finished_share(history: History, selection: Selection) -> tuple[float | None, str]:
    return _percent(dashboard.finished_percent(history, selection))


def _percent(percent: float | None) -> tuple[float | None, str]:
    if percent is None:
        return None, "–"
    # Rounded first, so that the change is the difference between the two figures shown.
    return round(percent, 1), f"{percent:.1f}%"


@panel("activity")
def _activity(history: History, params: PageParams) -> Markup:
    unit, counts = dashboard.sessions_over_time(history, params.selection)
    points = [
        Point(b, n, count(n, "session"), params.during(b.since, b.until).link("/sessions"))
        for b, n in counts.items()
    ]
    if not any(counts.values()):
        return macro("pieces.html", "nothing", "No sessions in this range.")
    chart = column_chart(unit, points, "{:,.0f}".format, min_step=1)
    return macro("cards.html", "columns", chart, f"Sessions active each {unit}", "blue")


@panel("spending")
def _spending(history: History, params: PageParams) -> Markup:
    unit, usages = dashboard.usage_over_time(history, params.selection)
    points = [
        Point(
            bucket,
            (usage and usage.cost) or 0,
            cost_text(usage) if usage else "no requests",
            params.during(bucket.since, bucket.until).link("/usage", by="session"),
        )
        for bucket, usage in usages.items()
    ]
    if not any(point.value for point in points):
        return macro("pieces.html", "nothing", "No priced requests in this range.")
    chart = column_chart(unit, points, lambda d: f"${d:,.2f}".removesuffix(".00"), min_step=0.01)
    return macro("cards.html", "columns", chart, f"Estimated at API prices, by {unit}", "teal")
