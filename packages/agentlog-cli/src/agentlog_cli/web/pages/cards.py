"""The dashboard's rankings. Each row leads to the sessions, calls or messages that it counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from markupsafe import Markup

from agentlog_cli.output import count
from agentlog_cli.render.figures import cost_text, duration, rounded, tokens_text
from agentlog_cli.web.pages.tables import row_link, usage_link
from agentlog_cli.web.panels import macro, panel
from agentlog_cli.web.params import PageParams, session_address
from agentlog_query import dashboard
from agentlog_query.history import History
from agentlog_query.reports.catalog import find_reports

ROWS = 6

_NO_REQUESTS = "No requests in this range."
_NO_TURNS = "No turns in this range."
_NO_LABELS = "Nothing in this range has such a label."
_OUTCOME_COLOURS = {
    "done": "teal",
    "partly done": "blue",
    **dict.fromkeys(dashboard.UNFINISHED, "red"),
}


class Bar(NamedTuple):
    """A row of a ranking. `parts` are the sizes of its coloured pieces, by their CSS class."""

    label: str
    link: str
    figure: str
    parts: dict[str, float]
    note: str = ""
    tag: str = ""


Ranking = Callable[[History, PageParams], Iterator[Bar]]


def _ranking(name: str, when_empty: str) -> Callable[[Ranking], Ranking]:
    def register(bars: Ranking) -> Ranking:
        @panel(name)
        def render(history: History, params: PageParams) -> Markup:
            if rows := list(islice(bars(history, params), ROWS)):
                return macro("cards.html", "ranking", rows)
            return macro("pieces.html", "nothing", when_empty)

        return bars

    return register


def _costs(history: History, params: PageParams, by: str) -> Iterator[Bar]:
    if by == "project" and params.root:
        by = "branch"
    report = history.usage(by, params.selection, ROWS)
    for group, usage in report.rows.items():
        label = group or "(none)"
        if group and by == "session":
            session = history.session(group)
            label = session.title or session.short_id
        elif by == "project":
            label = report.label(group)
        size = (usage.cost or 0) if report.total.cost else usage.tokens
        link = usage_link(params, by, group)
        yield Bar(label, link, cost_text(usage), {"teal": size}, f"{tokens_text(usage)} tokens")


_ranking("cost-by-model", _NO_REQUESTS)(partial(_costs, by="model"))
_ranking("cost-by-project", _NO_REQUESTS)(partial(_costs, by="project"))
_ranking("cost-by-session", _NO_REQUESTS)(partial(_costs, by="session"))


def _link(params: PageParams, report: str, row: dict[str, Any]) -> str:
    return row_link(params, find_reports(report)[0], row) or ""


def _time_parts(row: dict[str, Any]) -> dict[str, float]:
    return {"blue": row["model_ms"], "amber": row["tool_ms"]}


@_ranking("time-by-agent", _NO_TURNS)
def _time_by_agent(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "turn-time", params.selection):
        link = _link(params, "turn-time", row)
        parts = {**_time_parts(row), "grey": row["idle_ms"]}
        note = f"{count(row['turns'], 'turn')}, {duration(row['wall_ms'] / row['turns'])} each"
        yield Bar(row["agent"], link, duration(row["wall_ms"]), parts, note)


@_ranking("longest-sessions", _NO_TURNS)
def _longest_sessions(history: History, params: PageParams) -> Iterator[Bar]:
    for row in history.report(dashboard.LONGEST_SESSIONS, params.selection, ROWS).rows:
        label, link = row["title"] or row["short_id"], session_address(row["session"])
        active = duration(row["active_ms"])
        yield Bar(label, link, active, _time_parts(row), count(row["turns"], "turn"))


@_ranking("longest-turns", _NO_TURNS)
def _longest_turns(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "longest-turns", params.selection, ROWS):
        label = row["title"] or row["short_id"]
        link = session_address(row["session"], turn=row["turn"])
        yield Bar(label, link, duration(row["active_ms"]), _time_parts(row), f"turn {row['turn']}")


@_ranking("failing-tools", "No problem calls in this range.")
def _failing_tools(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "tool-failures", params.selection, ROWS):
        if problems := row["problems"]:
            link = params.link("/calls", only="problem", tool=row["tool"])
            note = f"{row['problem_percent']}% of {row['calls']:,}"
            yield Bar(row["tool"], link, f"{problems:,}", {"red": problems}, note)


@_ranking("causes", "No problem calls in this range.")
def _causes(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.problem_causes(history, params.selection):
        link = params.link("/calls", only="problem", tool=row["tool"], cause=row["cause"])
        problems, tag = row["problems"], "rising" * row["is_rising"]
        yield Bar(row["cause"], link, f"{problems:,}", {"red": problems}, row["tool"], tag)


@_ranking("retry-loops", "No agent was stuck repeating a failing call.")
def _retry_loops(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "repeats", params.selection, ROWS):
        link = _link(params, "repeats", row)
        parts = {"red": row["failed"], "grey": row["tries"] - row["failed"]}
        yield Bar(row["subject"], link, f"{row['failed']} of {row['tries']}", parts, row["tool"])


@_ranking("slow-calls", "No call took over 30 s and ten times the usual.")
def _slow_calls(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "slow", params.selection, ROWS):
        link, took = session_address(row["session"], row["call"]), row["duration_ms"]
        usual = f"{row['tool']}, usually {duration(row['median_ms'])}"
        yield Bar(row["subject"] or row["tool"], link, duration(took), {"amber": took}, usual)


@_ranking("tool-time", "No timed calls in this range.")
def _tool_time(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "tools", params.selection, ROWS):
        link, total = _link(params, "tools", row), row["total_ms"]
        usual = f"median {duration(row['median_ms'])}"
        yield Bar(row["tool"], link, duration(total), {"amber": total}, usual)


@_ranking("tool-tokens", "No calls in this range.")
def _tool_tokens(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "output", params.selection, ROWS):
        link, tokens = params.link("/calls", tool=row["tool"]), row["estimated_tokens"]
        yield Bar(row["tool"], link, rounded(tokens), {"teal": tokens}, count(row["calls"], "call"))


def _labelled_sessions(history: History, params: PageParams, name: str) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, f"{name}s", params.selection, ROWS):
        value, sessions = row[name], row["sessions"]
        colour = _OUTCOME_COLOURS.get(value, "grey") if name == "outcome" else "violet"
        link = params.narrowed_to(name, value).link("/sessions")
        yield Bar(value, link, f"{sessions:,}", {colour: sessions}, f"{row['percent']}%")


_ranking("goals", _NO_LABELS)(partial(_labelled_sessions, name="goal"))
_ranking("outcomes", _NO_LABELS)(partial(_labelled_sessions, name="outcome"))


@_ranking("unfinished", "No session is labelled blocked, failed or abandoned.")
def _unfinished(history: History, params: PageParams) -> Iterator[Bar]:
    selection = params.narrowed_to("outcome", *dashboard.UNFINISHED).selection
    for session in history.sessions(selection, ROWS).rows:
        outcome = history.session_labels(session.session).outcome or ""
        link = session_address(session.session)
        yield Bar(session.title or session.short_id, link, "", {}, tag=outcome)


@_ranking("reactions", _NO_LABELS)
def _reactions(history: History, params: PageParams) -> Iterator[Bar]:
    for row in dashboard.report_rows(history, "reactions", params.selection, ROWS):
        link, prompts = params.link("/labels", reaction=row["reaction"]), row["prompts"]
        note = f"{row['percent']}% of prompts"
        yield Bar(row["reaction"], link, f"{prompts:,}", {"violet": prompts}, note)


@_ranking("replies", _NO_LABELS)
def _replies(history: History, params: PageParams) -> Iterator[Bar]:
    rows = dashboard.report_rows(history, "replies", params.selection)
    for row in sorted(rows, key=lambda row: -row["replies"]):
        if row["reply"] != "none":
            link = params.link("/labels", reply=row["reply"], model=row["model"])
            note = f"{row['percent']}% of {row['model']}"
            yield Bar(row["reply"], link, f"{row['replies']:,}", {"violet": row["replies"]}, note)
