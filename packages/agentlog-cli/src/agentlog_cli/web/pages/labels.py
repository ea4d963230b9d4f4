"""Model labels: the messages behind their figures, and the runs that gave them."""

from __future__ import annotations

from flask import Blueprint, render_template
from markupsafe import Markup

from agentlog_cli.web.asked import PAGE_ROWS, Asked
from agentlog_cli.web.panels import current_asked, macro, panel
from agentlog_query.labelling.results import label_runs, prompts_with_reaction, replies_with_code
from agentlog_query.warehouse import Warehouse

routes = Blueprint("labels", __name__)

_RUNS = 10


@routes.get("/labels")
def page() -> str:
    return render_template("labels.html", asked=current_asked())


@panel("labelled-messages")
def _labelled_messages(warehouse: Warehouse, asked: Asked) -> Markup:
    selection, rows = asked.selection, (PAGE_ROWS, asked.offset)
    if asked["reaction"]:
        found = prompts_with_reaction(warehouse, selection, asked["reaction"], *rows)
    else:
        found = replies_with_code(warehouse, selection, asked["reply"], asked["model"], *rows)
    return macro("tables.html", "labelled_messages", asked, found)


@panel("label-runs")
def _label_runs(warehouse: Warehouse, asked: Asked) -> Markup:
    return macro("tables.html", "label_runs", label_runs(warehouse, _RUNS))
