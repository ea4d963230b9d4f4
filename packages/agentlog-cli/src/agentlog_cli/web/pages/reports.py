"""What `agentlog usage` and `agentlog report` print, as tables whose rows lead further."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any

from flask import Blueprint, render_template
from markupsafe import Markup

from agentlog_cli.web.asked import PAGE_ROWS, Asked, session_address
from agentlog_cli.web.panels import current_asked, macro, panel
from agentlog_query.filters.dates import parse_span
from agentlog_query.reports.catalog import all_reports, find_reports, run_report
from agentlog_query.reports.report import TOPICS
from agentlog_query.sqlite.usage_slots import TOKEN_COLUMNS
from agentlog_query.usage.groups import GROUPS, PERIODS, session_names
from agentlog_query.usage.lower_bounds import footnote
from agentlog_query.usage.totals import usage_by
from agentlog_query.warehouse import Warehouse

routes = Blueprint("reports", __name__)

# The field of the filter language that selects by a column or a group.
_FIELDS = {
    "agent": "harness",
    **{name: name for name in ("model", "project", "branch", "goal", "outcome")},
}
_CALLS_OF = {"tool-failures": "failed", "tool-causes": "problem", "recovery": "failed"}


@routes.get("/usage")
def usage_page() -> str:
    asked = current_asked()
    groups = [(group, group.capitalize()) for group in GROUPS]
    return render_template("usage.html", asked=asked.but(by=asked["by"] or "day"), groups=groups)


@routes.get("/reports")
def list_page() -> str:
    return render_template(
        "reports.html", asked=current_asked(), topics=TOPICS, reports=all_reports()
    )


@routes.get("/reports/<name>")
def report_page(name: str) -> str:
    report = find_reports(name)[0]
    return render_template("report.html", asked=current_asked(), report=report)


def usage_link(asked: Asked, by: str, group: str | None) -> str:
    """Return the address of what is behind one row of usage: its sessions, or the session."""
    if not group:
        return asked.link("/usage", by=by)
    if by == "session":
        return session_address(group)
    if by not in PERIODS:
        return asked.only(_FIELDS[by], group).link("/usage", by="session")
    last = str(date.fromisoformat(group) + timedelta(6)) if by == "week" else group
    since, until, chosen = parse_span(group)[0], parse_span(last)[1], asked.selection
    within = asked.during(max(since, chosen.since or since), min(until, chosen.until or until))
    return within.link("/usage", by="session")


@panel("usage")
def _usage(warehouse: Warehouse, asked: Asked) -> Markup:
    by = asked["by"]
    report = usage_by(warehouse, by, asked.selection, asked.offset + PAGE_ROWS)
    rows = list(reversed(report.rows.items()) if by in PERIODS else report.rows.items())
    names = session_names(warehouse, report.rows) if by == "session" else {}
    return macro(
        "tables.html",
        "usage",
        asked,
        report,
        rows=[
            (names.get(group) or group or "(none)", usage_link(asked, by, group), usage)
            for group, usage in rows[asked.offset :]
        ],
        columns=[column for column in TOKEN_COLUMNS if getattr(report.total, column)],
    )


@panel("report")
def _report(warehouse: Warehouse, asked: Asked) -> Markup:
    report = find_reports(asked["report"])[0]
    found = run_report(warehouse, report, asked.selection, asked.offset + PAGE_ROWS)
    rows = [(row, _row_link(asked, report.name, row)) for row in found.rows[asked.offset :]]
    note = footnote(row for row, _ in rows)
    return macro("tables.html", "report", asked, report, rows, found.has_more, note)


def _row_link(asked: Asked, report: str, row: dict[str, Any]) -> str | None:
    if "session" in row:
        return session_address(row["session"], row.get("call"), turn=row.get("turn"))
    if "tool" in row or "purpose" in row:
        narrowed = {name: row.get(name) for name in ("tool", "cause", "purpose")}
        return asked.link("/calls", only=_CALLS_OF.get(report), **narrowed)
    if "reaction" in row or "reply" in row:
        return asked.link("/labels", **{n: row.get(n) for n in ("reaction", "reply", "model")})
    first, value = next(iter(row.items()))
    if first == "day" or (first == "model" and value):
        return usage_link(asked, first, value)
    if first in _FIELDS and value:
        return asked.only(_FIELDS[first], value).link("/sessions")
    return None
