"""Changed files, and for each its history and the prompt behind every line."""

from __future__ import annotations

import os
from itertools import groupby

from flask import redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.render.html.code import highlight_lines
from agentlog_cli.web.panels import current_history, current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams, session_address
from agentlog_cli.web.readable import NotReadableError, readable_location
from agentlog_query.errors import NotFoundError
from agentlog_query.history import History
from agentlog_query.provenance.why import Explanation, Target

_CHANGES_PER_PAGE = 20
_LINES_PER_PAGE = 2000
# A larger file is traced after the page is sent, so that the page is not delayed.
_MAX_BYTES_AT_ONCE = 15_000


@routes.get("/file")
def file_page() -> str:
    params, refusal, size = current_params(), None, 0
    params = params.replace(repository=params["repository"] or params.root)
    try:
        location = readable_location(current_history(), params["repository"], params["path"])
        size = os.path.getsize(location.absolute) if os.path.isfile(location.absolute) else 0
    except NotReadableError as error:
        refusal = str(error)
    view = "history" if refusal or params["view"] == "history" else "blame"
    is_slow = size > _MAX_BYTES_AT_ONCE
    return render_template("file.html", params=params, view=view, refusal=refusal, is_slow=is_slow)


@routes.get("/file/prompt")
def prompt_behind_line() -> ResponseReturnValue:
    for change in _changes_behind_line(current_history(), current_params()):
        return redirect(session_address(change.session, change.call, behind=change.at))
    raise NotFoundError("no logged change wrote this line; the file may have changed since")


@panel("files")
def _files(history: History, params: PageParams) -> Markup:
    name = params["name"].strip()
    found = history.changed_files(params.selection, name, PAGE_ROWS, params.offset)
    return macro("file_panels.html", "files", params, found)


@panel("history", is_cached=False)
def _history(history: History, params: PageParams) -> Markup:
    root, path, limit = params["repository"], params["path"], params.page * _CHANGES_PER_PAGE
    try:
        found: object = history.why(Target(readable_location(history, root, path), None), limit)
    except NotReadableError:
        found = history.logged_changes(root, path, limit)
    return macro("file_panels.html", "history", params, found, _CHANGES_PER_PAGE)


@panel("blame", is_cached=False)
def _blame(history: History, params: PageParams) -> Markup:
    location = readable_location(history, params["repository"], params["path"])
    try:
        lines = history.blame(location)
    except NotFoundError as error:
        return macro("file_panels.html", "no_lines", params, str(error))
    shown = lines[(params.page - 1) * _LINES_PER_PAGE : params.page * _LINES_PER_PAGE]
    code = highlight_lines([line.text for line in shown], location.path)
    runs = groupby(zip(shown, code), key=lambda pair: pair[0]._replace(line=0, text=""))
    return macro(
        "file_panels.html",
        "blame",
        params,
        runs=[list(run) for _, run in runs],
        total=len(lines),
        traced=sum(1 for line in lines if line.session),
        has_more=len(lines) > params.page * _LINES_PER_PAGE,
    )


@panel("line", is_cached=False)
def _line(history: History, params: PageParams) -> Markup:
    return macro("file_panels.html", "reasons", _changes_behind_line(history, params))


def _changes_behind_line(history: History, params: PageParams) -> list[Explanation]:
    location = readable_location(history, params["repository"], params["path"])
    line = params.number("line")
    return history.why(Target(location, range(line, line + 1))).rows
