"""The tool calls behind a figure."""

from __future__ import annotations

from flask import Blueprint, render_template
from markupsafe import Markup

from agentlog_cli.web.asked import PAGE_ROWS, Asked
from agentlog_cli.web.panels import current_asked, macro, panel
from agentlog_query.reports.calls import CallFilter, list_calls
from agentlog_query.warehouse import Warehouse

routes = Blueprint("calls", __name__)


@routes.get("/calls")
def page() -> str:
    return render_template("calls.html", asked=current_asked())


@panel("calls")
def _calls(warehouse: Warehouse, asked: Asked) -> Markup:
    wanted = CallFilter(
        failed=asked["only"] == "failed",
        problem=asked["only"] == "problem",
        loop=asked["only"] == "loop",
        slow=asked["only"] == "slow",
        cause=asked["cause"],
        tool=asked["tool"],
        purpose=asked["purpose"],
        session=asked["session"],
    )
    found = list_calls(warehouse, asked.selection, wanted, PAGE_ROWS, asked.offset)
    return macro("tables.html", "calls", asked, found)
