"""Panels: the parts of a page that need a query.

A page holds the panels that are ready in time, and its script fetches the others, as it does when
the filter or the warehouse changes. A panel is kept until the warehouse or the config does.
"""

from __future__ import annotations

import math
import secrets
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, cast

from flask import Blueprint, current_app, g, get_template_attribute, request
from markupsafe import Markup

from agentlog_cli.web.params import PageParams
from agentlog_hooks.adapting.stamps import stamp
from agentlog_query.errors import QueryCancelledError
from agentlog_query.history import History
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

Draw = Callable[[History, PageParams], Markup]

# How long after its request a page still works on panels.
_PAGE_SECONDS = 0.04
_MOST_KEPT = 400


class Panel(NamedTuple):
    draw: Draw
    is_kept: bool


# The modules of `pages` add to these two as they are imported.
routes = Blueprint("pages", __name__)
PANELS: dict[str, Panel] = {}


def panel(name: str, *, is_kept: bool = True) -> Callable[[Draw], Draw]:
    """Register a panel. One that reads more than the warehouse must not be kept."""

    def register(draw: Draw) -> Draw:
        PANELS[name] = Panel(draw, is_kept)
        return draw

    return register


def macro(template: str, name: str, /, *arguments: Any, **named: Any) -> Markup:
    return cast(Markup, get_template_attribute(template, name)(*arguments, **named))


def current_history() -> History:
    """Return the request's own history, which is closed when the request ends."""
    if "history" not in g:
        g.history = History.as_indexed(current_app.config["HOME"])
    return cast(History, g.history)


def current_params() -> PageParams:
    return PageParams(current_app.config["ROOT"], request.args)


class Panels:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._run = secrets.token_hex(4)
        self._kept: tuple[str, dict[Hashable, Markup]] = ("", {})

    def revision(self) -> str:
        """Return a text that changes whenever a panel may have."""
        if "revision" not in g:
            state = current_history().revision(), stamp([str(self._home.config)])
            g.revision = f"{self._run}-{hash(state):x}"
        return str(g.revision)

    def place(self, name: str, params: PageParams, *, is_slow: bool = False) -> Markup:
        """Return a panel for a page, or a stand-in if it is slow or the page's time is up."""
        deadline = g.started + (0 if is_slow else _PAGE_SECONDS)
        try:
            content = self.content(name, params, math.inf if params["wait"] else deadline)
        except QueryCancelledError:
            content = None
        return macro(
            "pieces.html", "panel", name, params.link_keeping_all(f"/panels/{name}"), content
        )

    def content(self, name: str, params: PageParams, deadline: float = math.inf) -> Markup:
        """Return what is in a panel, or why it cannot be drawn."""
        draw, is_kept = PANELS[name]
        revision, kept = self._kept
        if revision != self.revision() or len(kept) > _MOST_KEPT:
            kept = {}
            self._kept = self.revision(), kept
        has_left = request.environ.get("waitress.client_disconnected", bool)
        history = current_history()
        try:
            key = name, params.key
            if key in kept:
                return kept[key]
            with history.cancellable(lambda: time.monotonic() > deadline or has_left()):
                content = draw(history, params)
        except AgentlogError as error:
            return macro("pieces.html", "problem", str(error))
        if is_kept:
            kept[key] = content
        return content
