"""The pages that are one table, whose rows lead further: usage, reports, calls and labels."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any

from flask import render_template
from markupsafe import Markup

from agentlog_cli.web.panels import current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams, session_address
from agentlog_query.filters.dates import parse_span
from agentlog_query.history import History
from agentlog_query.reports.catalog import all_reports, find_reports
from agentlog_query.usage.blocks import BLOCK_MS
from agentlog_query.usage.lower_bounds import footnote
from agentlog_query.usage.totals import GROUPS

# The field of the filter language that selects by a column or a group.
_FIELDS = {
    "agent": "harness",
    **{name: name for name in ("model", "project", "branch", "user", "goal", "outcome")},
}
_USAGE_TABS = [(group, group.capitalize()) for group in GROUPS]
_LABEL_RUNS = 10
_CALLS_OF = {"tool-failures": "failed", "tool-causes": "problem", "recovery": "failed"}


@routes.get("/<any(calls, files, labels, reports, sessions, usage):name>")
def plain_page(name: str) -> str:
    """These pages need no query of their own: their panels do the work."""
    params = current_params()
    return render_template(f"{name}.html", params=params, reports=all_reports(), tabs=_USAGE_TABS)


@routes.get("/reports/<name>")
def report_page(name: str) -> str:
    report = find_reports(name)[0]
    return render_template("report.html", params=current_params(), report=report)


def usage_link(params: PageParams, by: str, group: str | None) -> str:
    """Return the address of what is behind one row of usage: its sessions, or the session."""
    if not group:
        return params.link("/usage", by=by)
    if by == "session":
        return session_address(group)
    if by in _FIELDS:
        return params.narrowed_to(_FIELDS[by], group).link("/usage", by="session")
    if by == "block":
        start, agent, *user = group.split(" ", 2)
        params = params.narrowed_to("harness", agent).narrowed_to("user", *user or ["me"])
        since = parse_span(start)[0]
        until = since + BLOCK_MS
    else:
        last = str(date.fromisoformat(group) + timedelta(6)) if by == "week" else group
        since, until = parse_span(group)[0], parse_span(last)[1]
    chosen = params.selection
    within = params.during(max(since, chosen.since or since), min(until, chosen.until or until))
    return within.link("/usage", by="session")


@panel("usage")
def _usage(history: History, params: PageParams) -> Markup:
    by = params["by"]
    report = history.usage(by, params.selection, params.offset + PAGE_ROWS)
    rows = list(reversed(report.rows.items()) if report.is_by_period else report.rows.items())
    return macro(
        "tables.html",
        "usage",
        params,
        report,
        rows=[
            (report.label(group), usage_link(params, by, group), usage)
            for group, usage in rows[params.offset :]
        ],
        columns=[column for column, count in report.total.token_counts.items() if count],
    )


@panel("report")
def _report(history: History, params: PageParams) -> Markup:
    report = find_reports(params["report"])[0]
    found = history.report(report, params.selection, params.offset + PAGE_ROWS)
    rows = [(row, _row_link(params, report.name, row)) for row in found.rows[params.offset :]]
    note = footnote(row for row, _ in rows)
    return macro("tables.html", "report", params, report, rows, found.has_more, note)


def _row_link(params: PageParams, report: str, row: dict[str, Any]) -> str | None:
    if "session" in row:
        return session_address(row["session"], row.get("call"), turn=row.get("turn"))
    if "tool" in row or "purpose" in row:
        narrowed = {name: row.get(name) for name in ("tool", "cause", "purpose")}
        return params.link("/calls", only=_CALLS_OF.get(report), **narrowed)
    if "reaction" in row or "reply" in row:
        return params.link("/labels", **{n: row.get(n) for n in ("reaction", "reply", "model")})
    first, value = next(iter(row.items()))
    if first == "day" or (first == "model" and value):
        return usage_link(params, first, value)
    if first in _FIELDS and value:
        return params.narrowed_to(_FIELDS[first], value).link("/sessions")
    return None


@panel("calls")
def _calls(history: History, params: PageParams) -> Markup:
    wanted = {name: params[name] for name in ("only", "cause", "tool", "purpose", "session")}
    found = history.calls(params.selection, PAGE_ROWS, params.offset, **wanted)
    return macro("tables.html", "calls", params, found)


@panel("labelled-messages")
def _labelled_messages(history: History, params: PageParams) -> Markup:
    wanted = {name: params[name] for name in ("reaction", "reply", "model")}
    found = history.labelled_messages(params.selection, PAGE_ROWS, params.offset, **wanted)
    return macro("tables.html", "labelled_messages", params, found)


@panel("label-runs")
def _label_runs(history: History, params: PageParams) -> Markup:
    return macro("tables.html", "label_runs", history.label_runs(_LABEL_RUNS).rows)
