"""The dashboard, with its headline figures and its charts over time."""

from __future__ import annotations

from collections.abc import Callable

from flask import Blueprint, render_template
from markupsafe import Markup

from agentlog_cli.output import count
from agentlog_cli.render.figures import duration
from agentlog_cli.render.usage import cost_text
from agentlog_cli.web.asked import Asked
from agentlog_cli.web.charts import Point, column_chart
from agentlog_cli.web.pages import cards  # noqa: F401 (it registers the other panels)
from agentlog_cli.web.panels import current_asked, current_warehouse, macro, panel
from agentlog_query.errors import QueryError
from agentlog_query.labelling.results import has_model_labels
from agentlog_query.reports import dashboard
from agentlog_query.reports.periods import previous_range
from agentlog_query.scoping.conditions import session_condition
from agentlog_query.selection import Selection
from agentlog_query.sessions import session_ids
from agentlog_query.usage.totals import usage_by
from agentlog_query.warehouse import Warehouse

routes = Blueprint("dashboard", __name__)

# A figure's value, to compare, and its text.
Measure = Callable[[Warehouse, Selection], tuple["float | None", str]]


@routes.get("/")
def page() -> str:
    warehouse, asked, problem = current_warehouse(), current_asked(), None
    if asked.range == "all" and not asked["range"]:
        # A week, unless nothing happened in it.
        asked = asked.but(range="7d" if _has_sessions(asked.but(range="7d", q=None)) else "all")
    try:
        session_condition(warehouse, asked.selection)
    except QueryError as error:
        problem = str(error)
    is_empty = not problem and not _has_sessions(asked.but(q=None))
    return render_template(
        "dashboard.html",
        asked=asked,
        problem=problem,
        is_empty=is_empty,
        has_labels=has_model_labels(warehouse),
        unfinished=dashboard.UNFINISHED,
        has_history=not is_empty or _has_sessions(asked.but(q=None, project=None, range="all")),
    )


def _has_sessions(asked: Asked) -> bool:
    return bool(session_ids(current_warehouse(), asked.selection, 1).rows)


def _figure(
    name: str, link: Callable[[Asked], str], *, better: int = 0, is_share: bool = False
) -> Callable[[Measure], Measure]:
    """Register a headline figure. `better` is 1 if more is better, and -1 if less is."""

    def register(measure: Measure) -> Measure:
        @panel(name)
        def draw(warehouse: Warehouse, asked: Asked) -> Markup:
            value, text = measure(warehouse, asked.selection)
            previous = previous_range(asked.selection)
            before, earlier_text = measure(warehouse, previous) if previous else (None, "")
            change = None
            if value is not None and before is not None and (is_share or before):
                change = round(value - before, 1) if is_share else round(100 * (value / before - 1))
            return macro(
                "cards.html",
                "figure",
                text,
                link(asked),
                change=change,
                unit=" pts" if is_share else "%",
                better=better,
                earlier=earlier_text if before is not None else "",
            )

        return measure

    return register


@_figure("session-count", lambda asked: asked.link("/sessions"))
def _session_count(warehouse: Warehouse, selection: Selection) -> tuple[float, str]:
    number = dashboard.count_sessions(warehouse, selection)
    return number, f"{number:,}"


@_figure("total-cost", lambda asked: asked.link("/usage", by="session"))
def _total_cost(warehouse: Warehouse, selection: Selection) -> tuple[float | None, str]:
    total = usage_by(warehouse, "model", selection).total
    return total.cost, cost_text(total) if total.requests else "–"


@_figure("active-time", lambda asked: asked.link("/reports/turn-time"))
def _active_time(warehouse: Warehouse, selection: Selection) -> tuple[float, str]:
    active = dashboard.active_ms(warehouse, selection)
    return active, duration(active)


@_figure(
    "problem-share", lambda asked: asked.link("/calls", only="problem"), better=-1, is_share=True
)
def _problem_share(warehouse: Warehouse, selection: Selection) -> tuple[float | None, str]:
    return _percent(dashboard.problem_share(warehouse, selection))


@_figure("finished-share", lambda asked: asked.link("/reports/outcomes"), better=1, is_share=True)
def _finished_share(warehouse: Warehouse, selection: Selection) -> tuple[float | None, str]:
    return _percent(dashboard.finished_share(warehouse, selection))


def _percent(share: dashboard.Share) -> tuple[float | None, str]:
    if share.percent is None:
        return None, "–"
    # Rounded first, so that the change is the difference between the two figures shown.
    return round(share.percent, 1), f"{share.percent:.1f}%"


@panel("activity")
def _activity(warehouse: Warehouse, asked: Asked) -> Markup:
    unit, counts = dashboard.sessions_over_time(warehouse, asked.selection)
    points = [
        Point(b, n, count(n, "session"), asked.during(b.since, b.until).link("/sessions"))
        for b, n in counts.items()
    ]
    if not any(counts.values()):
        return macro("pieces.html", "nothing", "No sessions in this range.")
    chart = column_chart(unit, points, "{:,.0f}".format, least_step=1)
    return macro("cards.html", "columns", chart, f"Sessions active each {unit}", "blue")


@panel("spending")
def _spending(warehouse: Warehouse, asked: Asked) -> Markup:
    unit, usages = dashboard.usage_over_time(warehouse, asked.selection)
    points = [
        Point(
            bucket,
            (usage and usage.cost) or 0,
            cost_text(usage) if usage else "no requests",
            asked.during(bucket.since, bucket.until).link("/usage", by="session"),
        )
        for bucket, usage in usages.items()
    ]
    if not any(point.value for point in points):
        return macro("pieces.html", "nothing", "No priced requests in this range.")
    chart = column_chart(unit, points, lambda d: f"${d:,.2f}".removesuffix(".00"), least_step=0.01)
    return macro("cards.html", "columns", chart, f"Estimated at API prices, by {unit}", "teal")
