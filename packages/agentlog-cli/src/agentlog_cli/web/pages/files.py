"""Changed files, and for each its history and the prompt behind every line."""

from __future__ import annotations

import os
from itertools import groupby

from flask import Blueprint, redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.render.html.code import highlight_lines
from agentlog_cli.web.asked import PAGE_ROWS, Asked, session_address
from agentlog_cli.web.panels import current_asked, current_warehouse, macro, panel
from agentlog_cli.web.readable import NotReadableError, readable_location
from agentlog_query.errors import NotFoundError
from agentlog_query.provenance.blame import blame
from agentlog_query.provenance.logged import logged_changes
from agentlog_query.provenance.why import Explanation, explain_lines, file_history
from agentlog_query.reports.changed_files import list_changed_files
from agentlog_query.warehouse import Warehouse

routes = Blueprint("files", __name__)

_CHANGES_A_PAGE = 20
_LINES_A_PAGE = 2000
# Tracing and colouring a larger file would hold up the page.
_MOST_BYTES_AT_ONCE = 15_000


@routes.get("/files")
def list_page() -> str:
    return render_template("files.html", asked=current_asked())


@routes.get("/file")
def file_page() -> str:
    asked, refusal, size = current_asked(), None, 0
    asked = asked.but(repository=asked["repository"] or asked.root)
    try:
        location = readable_location(current_warehouse(), asked["repository"], asked["path"])
        size = os.path.getsize(location.absolute) if os.path.isfile(location.absolute) else 0
    except NotReadableError as error:
        refusal = str(error)
    view = "history" if refusal or asked["view"] == "history" else "blame"
    is_slow = size > _MOST_BYTES_AT_ONCE
    return render_template("file.html", asked=asked, view=view, refusal=refusal, is_slow=is_slow)


@routes.get("/file/prompt")
def prompt_behind_line() -> ResponseReturnValue:
    for change in _changes_behind_line(current_warehouse(), current_asked()):
        return redirect(session_address(change.session, change.call, behind=change.at))
    raise NotFoundError("no logged change wrote this line; the file may have changed since")


@panel("files")
def _files(warehouse: Warehouse, asked: Asked) -> Markup:
    name = asked["name"].strip()
    found = list_changed_files(warehouse, asked.selection, name, PAGE_ROWS, asked.offset)
    return macro("file_panels.html", "files", asked, found)


@panel("history", is_kept=False)
def _history(warehouse: Warehouse, asked: Asked) -> Markup:
    root, path, limit = asked["repository"], asked["path"], asked.page * _CHANGES_A_PAGE
    try:
        found: object = file_history(warehouse, readable_location(warehouse, root, path), limit)
    except NotReadableError:
        found = logged_changes(warehouse, root, path, limit)
    return macro("file_panels.html", "history", asked, found, _CHANGES_A_PAGE)


@panel("blame", is_kept=False)
def _blame(warehouse: Warehouse, asked: Asked) -> Markup:
    location = readable_location(warehouse, asked["repository"], asked["path"])
    try:
        lines = blame(warehouse, location)
    except NotFoundError as error:
        return macro("file_panels.html", "no_lines", asked, str(error))
    shown = lines[(asked.page - 1) * _LINES_A_PAGE : asked.page * _LINES_A_PAGE]
    code = highlight_lines([line.text for line in shown], location.path)
    runs = groupby(zip(shown, code), key=lambda pair: pair[0]._replace(line=0, text=""))
    return macro(
        "file_panels.html",
        "blame",
        asked,
        runs=[list(run) for _, run in runs],
        total=len(lines),
        traced=sum(1 for line in lines if line.session),
        has_more=len(lines) > asked.page * _LINES_A_PAGE,
    )


@panel("line", is_kept=False)
def _line(warehouse: Warehouse, asked: Asked) -> Markup:
    return macro("file_panels.html", "reasons", _changes_behind_line(warehouse, asked))


def _changes_behind_line(warehouse: Warehouse, asked: Asked) -> list[Explanation]:
    location = readable_location(warehouse, asked["repository"], asked["path"])
    line = asked.number("line")
    return explain_lines(warehouse, location, range(line, line + 1)).rows
