"""Changed files, and for each its history and the prompt behind every line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from flask import redirect, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from agentlog_cli.render.html.code import highlight_lines
from agentlog_cli.web.panels import current_history, current_params, macro, panel, routes
from agentlog_cli.web.params import PAGE_ROWS, PageParams, session_address
from agentlog_format.layout import FOLDER
from agentlog_query.errors import NotFoundError
from agentlog_query.history import History
from agentlog_query.provenance.paths import Location
from agentlog_query.provenance.reasons import Explanation
from agentlog_query.provenance.why import Target
from agentlog_query.selection import Page
from agentlog_writer.home.checkouts import Checkout, find_checkout
from agentlog_writer.home.files import file_stamp
from agentlog_writer.home.git import try_git
from agentlog_writer.home.repositories import all_repositories
from agentlog_writer.privacy.secret_files.names import is_secret_file

_CHANGES_PER_PAGE = 20
_LINES_PER_PAGE = 2000
# A larger file is traced after the page is sent, so that the page is not delayed.
_MAX_BYTES_AT_ONCE = 15_000


class NotReadableError(NotFoundError):
    """Raised for a file that the page does not open. Its logged changes can still be shown."""


class FileChangedError(NotFoundError):
    """Raised for a line of a file that has changed since the page showed it."""


@routes.get("/file")
def file_page() -> ResponseReturnValue:
    params, refusal, size, worktree = current_params(), None, 0, None
    params = params.replace(repository=params["repository"] or params.root)
    try:
        location = _readable_location(current_history(), params["repository"], params["path"])
        if os.path.isfile(location.absolute):
            size, (root, top, _) = os.path.getsize(location.absolute), location.checkout
            worktree = top if top != root else None
        elif renamed := current_history().current_names(location.checkout).get(location.path):
            return redirect(params.link_keeping_all("/file", path=renamed, was=location.path))
    except NotReadableError as error:
        refusal = str(error)
    view = "history" if refusal or params["view"] == "history" else "blame"
    is_slow = size > _MAX_BYTES_AT_ONCE
    name = current_history().project_named(params["repository"]).name
    facts = {"view": view, "refusal": refusal, "is_slow": is_slow, "project_name": name}
    return render_template("file.html", params=params, worktree=worktree, **facts)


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
        found: Page[Any] = history.why(Target(_readable_location(history, root, path), None), limit)
    except NotReadableError:
        found = history.logged_changes(root, path, limit)
    people = history.people(root, (change.session for change in found.rows))
    return macro("file_panels.html", "history", params, found, _CHANGES_PER_PAGE, people)


@panel("blame", is_cached=False)
def _blame(history: History, params: PageParams) -> Markup:
    location = _readable_location(history, params["repository"], params["path"])
    seen = _stamp(location)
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
        seen=seen,
        total=len(lines),
        traced=sum(1 for line in lines if line.session),
        has_more=len(lines) > params.page * _LINES_PER_PAGE,
        people=history.people(params["repository"], {line.session or "" for line in shown}),
    )


@panel("line", is_cached=False)
def _line(history: History, params: PageParams) -> Markup:
    try:
        changes = _changes_behind_line(history, params)
    except FileChangedError as error:
        return macro("file_panels.html", "file_changed", str(error))
    people = history.people(params["repository"], (change.session for change in changes))
    return macro("file_panels.html", "reasons", changes, people)


def _changes_behind_line(history: History, params: PageParams) -> list[Explanation]:
    location = _readable_location(history, params["repository"], params["path"])
    line = params.number("line")
    if params["seen"] not in ("", _stamp(location)):
        raise FileChangedError("this file has changed since it was shown; choose the line again")
    return history.why(Target(location, range(line, line + 1))).rows


def _stamp(location: Location) -> str:
    return file_stamp(Path(location.absolute)) or ""


def _readable_location(history: History, project: str, path: str) -> Location:
    """Return a file of a repository that the user has used agentlog in, or is serving from.

    An address or a log can name any path, so the page opens a file only through this check.
    `project` is a project's id, or the folder of one checkout.
    """
    roots = history.checkouts_of(project) or [project]
    known = (each.root for each in all_repositories(history.home) if each.root in roots)
    found = (find_checkout(history.home, folder) for folder in (os.getcwd(), *known))
    if not (checkouts := [each for each in found if each and each.root in roots]):
        raise NotReadableError(
            "the page opens files only in repositories that it knows; run `agentlog init` or"
            " `agentlog serve` in this one"
        )
    first = _location_in(history, checkouts[0], path)
    if not os.path.exists(first.absolute):
        for other in chain(checkouts[1:], _worktrees(history, checkouts[0])):
            with suppress(NotReadableError):
                if os.path.isfile((location := _location_in(history, other, path)).absolute):
                    return location
    return first


def _worktrees(history: History, checkout: Checkout) -> Iterator[Checkout]:
    listed = os.fsdecode(try_git(checkout.top, "worktree", "list", "--porcelain") or b"")
    for folder in re.findall("(?m)^worktree (.*)", listed):
        if (found := find_checkout(history.home, folder)) and found.root == checkout.root:
            yield found


def _location_in(history: History, checkout: Checkout, path: str) -> Location:
    # Checked before the disk is touched: merely looking at a Windows share signs in to it.
    is_relative = not (os.path.isabs(path) or os.path.splitdrive(path)[0] or "\0" in path)
    real = os.path.realpath(os.path.join(checkout.top, path)) if is_relative else ""
    top = os.path.join(checkout.top, "")
    if not real.startswith(top):
        raise NotReadableError("this file is outside its repository, so the page does not open it")
    inside = real.removeprefix(top).replace(os.sep, "/")
    is_internal = {".git", FOLDER} & set(inside.lower().split("/"))
    if is_internal or is_secret_file(inside) or is_secret_file(path):
        raise NotReadableError("this file may hold secrets, so the page does not open it")
    is_logged = history.has_logged_change(checkout.root, inside)
    if not (is_logged or try_git(checkout.top, "ls-files", "--", f":(literal){inside}")):
        raise NotReadableError("the page opens only files that git tracks or a session changed")
    return Location(checkout, inside)
