"""Panels: the parts of a page that need a query.

A page includes the panels that are ready in time. Its script fetches the others, and fetches again
when the filter or the warehouse changes. A panel is cached until the warehouse or config changes.
"""

from __future__ import annotations

import math
import secrets
import time
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, cast

from flask import Blueprint, abort, current_app, g, get_template_attribute, request
from markupsafe import Markup

from agentlog_cli.operations.reading import open_history
from agentlog_cli.web.params import PageParams
from agentlog_query.errors import QueryCancelledError
from agentlog_query.filters.unknown_fields import unknown_field_notices
from agentlog_query.history import History
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import file_stamp

Render = Callable[[History, PageParams], Markup]

# How long a page may spend on panels before it is sent.
_PAGE_SECONDS = 0.04
_MAX_CACHED = 400
# Part of the revision, so that an open page notices when the server is restarted.
_SERVER_ID = secrets.token_hex(4)

# The modules of `pages` add to these two as they are imported.
routes = Blueprint("pages", __name__)
_panels: dict[str, tuple[Render, bool]] = {}


def panel(name: str, *, is_cached: bool = True) -> Callable[[Render], Render]:
    """Register a panel. One that reads more than the warehouse must not be cached."""

    def register(render: Render) -> Render:
        _panels[name] = render, is_cached
        return render

    return register


@panel("filter-notices", is_cached=False)
def _filter_notices(history: History, params: PageParams) -> Markup:
    return macro("pieces.html", "notices", unknown_field_notices(params["q"]).values())


def macro(template: str, name: str, /, *arguments: Any, **named: Any) -> Markup:
    return cast(Markup, get_template_attribute(template, name)(*arguments, **named))


def current_history() -> History:
    """Return the request's own history, which is closed when the request ends."""
    if "history" not in g:
        home, remote = current_app.config["HOME"], current_app.config["REMOTE"]
        g.history = open_history(home, None, remote) if remote else History.as_indexed(home)
    return cast(History, g.history)


def current_params() -> PageParams:
    return PageParams(current_app.config["ROOT"], request.args)


def revision() -> str:
    """Return a value that changes whenever the content of a panel may have changed."""
    if "revision" not in g:
        history = current_history()
        state = history.revision(), file_stamp(history.home.config)
        g.revision = f"{_SERVER_ID}-{hash(state):x}"
    return str(g.revision)


def panel_for_page(name: str, params: PageParams, *, is_slow: bool = False) -> Markup:
    """Return a panel for a page, or a placeholder if it is slow or the page's time is up."""
    deadline = g.started + (0 if is_slow else _PAGE_SECONDS)
    try:
        content = _content(name, params, math.inf if params["wait"] else deadline)
    except QueryCancelledError:
        content = None
    return macro("pieces.html", "panel", name, params.link_keeping_all(f"/panels/{name}"), content)


@routes.get("/panels/<name>")
def one_panel(name: str) -> Markup:
    return _content(name, current_params(), math.inf) if name in _panels else abort(404)


def _content(name: str, params: PageParams, deadline: float) -> Markup:
    """Return what is in a panel, or why it cannot be rendered."""
    render, is_cached = _panels[name]
    history, cache = current_history(), _cache(revision())
    if len(cache) > _MAX_CACHED:
        cache.clear()
    is_disconnected = request.environ.get("waitress.client_disconnected", bool)
    try:
        key = (name, params.cache_key) if is_cached else None
        if (content := cache.get(key)) is None:
            with history.cancellable(lambda: time.monotonic() > deadline or is_disconnected()):
                content = render(history, params)
    except AgentlogError as error:
        return macro("pieces.html", "problem", str(error))
    if is_cached:
        cache[key] = content
    return content


@lru_cache(maxsize=1)
def _cache(revision: str) -> dict[Hashable, Markup]:
    """Return the cached panels. A new revision starts with none, and drops the old ones."""
    return {}
