"""The pages that are one table, whose rows lead further: usage, reports, calls and labels."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Any

from flask import render_template
from markupsafe import Markup

from agentlog_cli.web.panels import current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams, session_address
from agentlog_query.errors import NotFoundError
from agentlog_query.filters.dates import parse_span
from agentlog_query.history import History
from agentlog_query.reports.catalog import all_reports, find_reports
from agentlog_query.reports.listings import CALL_KEYS
from agentlog_query.reports.report import LEADING, Counted, Report
from agentlog_query.usage.blocks import BLOCK_MS
from agentlog_query.usage.lower_bounds import footnote
from agentlog_query.usage.totals import GROUPS

# The field of the filter language that selects a group of usage.
_FIELDS = {"agent": "harness", **{name: name for name in ("model", "project", "branch", "user")}}
_USAGE_TABS = [(group, group.capitalize()) for group in GROUPS]
_LABEL_RUNS = 10
# Before a report's column in an address, where `project` and others are taken.
_KEY = "of_"


@routes.get("/<any(calls, files, labels, reports, sessions, usage):name>")
def plain_page(name: str) -> str:
    """These pages need no query of their own: their panels do the work."""
    params = current_params()
    leading = [find_reports(each)[0] for each in LEADING]
    lists = {"reports": all_reports(), "leading": leading, "call_keys": CALL_KEYS}
    return render_template(f"{name}.html", params=params, tabs=_USAGE_TABS, **lists)


@routes.get("/reports/<name>")
def report_page(name: str) -> str:
    report = find_reports(name)[0]
    return render_template("report.html", params=current_params(), report=report)


def usage_link(params: PageParams, by: str, group: str | None) -> str:
    """Return the address of what is behind one row of usage: its sessions, or the session."""
    if by in _FIELDS or not group:
        return params.only(_FIELDS[by], group).link("/usage", by="session")
    if by == "session":
        return session_address(group)
    if by == "block":
        start, agent, *user = group.split(" ", 2)
        params = params.only("harness", agent)
        params = params.only("user", user[0]) if user else params.narrowed_to("user", "me")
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
    rows = [(row, row_link(params, report, row)) for row in found.rows[params.offset :]]
    note = footnote(row for row, _ in rows)
    lacks_labels = report.is_model_labelled and not history.has_model_labels()
    return macro("tables.html", "report", params, report, rows, found.has_more, note, lacks_labels)


def row_link(params: PageParams, report: Report, row: dict[str, Any]) -> str | None:
    """Return the address of what a row of a report counts."""
    if (counted := report.counted) and counted.query:
        keys = {_KEY + key: row[key] for key in counted.keys}
        return params.link(f"/reports/{report.name}/rows", **keys)
    if counted:
        return params.link("/calls", only=counted.only, **{key: row[key] for key in counted.keys})
    if "session" in row:
        return _place(row)
    if "reaction" in row or "reply" in row:
        return params.link("/labels", **{n: row.get(n) for n in ("reaction", "reply", "model")})
    first, value = next(iter(row.items()))
    if first in ("day", "model"):
        return usage_link(params, first, value)
    if first in ("goal", "outcome"):
        return params.narrowed_to(first, value).link("/sessions")
    return params.link(f"/reports/{value}") if first == "waste" else None


def _place(row: dict[str, Any]) -> str:
    return session_address(row["session"], row.get("call"), turn=row.get("turn"))


@routes.get("/reports/<name>/rows")
def counted_page(name: str) -> str:
    report, params = find_reports(name)[0], current_params()
    keys = {key: params[_KEY + key] for key in _counted(report).keys}
    return render_template("counted.html", params=params, report=report, keys=keys)


def _counted(report: Report) -> Counted:
    if not (report.counted and report.counted.query):
        raise NotFoundError(f"the rows of {report.name} have no list of their own")
    return report.counted


@panel("counted")
def _counted_rows(history: History, params: PageParams) -> Markup:
    report = find_reports(params["report"])[0]
    counted = _counted(report)
    keys = {key: params[_KEY + key] for key in counted.keys}
    found = history.counted(counted, params.selection, PAGE_ROWS, params.offset, keys)
    rows = [(row, _place(row)) for row in found.rows]
    return macro("tables.html", "counted", params, report, rows, found)


@panel("calls")
def _calls(history: History, params: PageParams) -> Markup:
    wanted = {name: params[name] for name in ("only", *CALL_KEYS)}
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
