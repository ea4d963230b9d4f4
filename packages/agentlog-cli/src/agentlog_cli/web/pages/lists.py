"""The pages that list what a figure counts: tool calls, labelled messages, labelling runs."""

from __future__ import annotations

from flask import render_template
from markupsafe import Markup

from agentlog_cli.web.panels import current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams
from agentlog_query.history import History

_LABEL_RUNS = 10


@routes.get("/<any(calls, files, labels, sessions):name>")
def plain_page(name: str) -> str:
    """These pages need no query of their own: their panels do the work."""
    return render_template(f"{name}.html", params=current_params())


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
