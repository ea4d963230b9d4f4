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

from flask import current_app, g, get_template_attribute, request
from markupsafe import Markup

from agentlog_cli.web.asked import Asked
from agentlog_hooks.adapting.stamps import stamp
from agentlog_query.sqlite.watching import GivenUpError, Revisions, reading_until
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

Draw = Callable[[Warehouse, Asked], Markup]

# How long after its request a page still works on panels.
_PAGE_SECONDS = 0.04
_MOST_KEPT = 400


class Panel(NamedTuple):
    draw: Draw
    is_kept: bool


PANELS: dict[str, Panel] = {}


def panel(name: str, *, is_kept: bool = True) -> Callable[[Draw], Draw]:
    """Register a panel. One that reads more than the warehouse must not be kept."""

    def register(draw: Draw) -> Draw:
        PANELS[name] = Panel(draw, is_kept)
        return draw

    return register


def macro(template: str, name: str, /, *arguments: Any, **named: Any) -> Markup:
    return cast(Markup, get_template_attribute(template, name)(*arguments, **named))


def current_warehouse() -> Warehouse:
    """Return the request's own connection, which is closed with it."""
    if "warehouse" not in g:
        g.warehouse = Warehouse(current_app.config["HOME"])
    return cast(Warehouse, g.warehouse)


def current_asked() -> Asked:
    return Asked(current_app.config["ROOT"], request.args)


class Panels:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._revisions, self._run = Revisions(home), secrets.token_hex(4)
        self._kept: tuple[str, dict[Hashable, Markup]] = ("", {})

    def revision(self) -> str:
        """Return a text that changes whenever a panel may have."""
        if "revision" not in g:
            current_warehouse()
            state = self._revisions.current(), stamp([str(self._home.config)])
            g.revision = f"{self._run}-{hash(state):x}"
        return str(g.revision)

    def place(self, name: str, asked: Asked, *, is_slow: bool = False) -> Markup:
        """Return a panel for a page, or a stand-in if it is slow or the page's time is up."""
        deadline = g.started + (0 if is_slow else _PAGE_SECONDS)
        try:
            content = self.content(name, asked, math.inf if asked["wait"] else deadline)
        except GivenUpError:
            content = None
        return macro("pieces.html", "panel", name, asked.again(f"/panels/{name}"), content)

    def content(self, name: str, asked: Asked, deadline: float = math.inf) -> Markup:
        """Return what is in a panel, or why it cannot be drawn."""
        draw, is_kept = PANELS[name]
        revision, kept = self._kept
        if revision != self.revision() or len(kept) > _MOST_KEPT:
            kept = {}
            self._kept = self.revision(), kept
        has_left = request.environ.get("waitress.client_disconnected", bool)
        warehouse = current_warehouse()
        try:
            key = name, asked.key
            if key in kept:
                return kept[key]
            with reading_until(warehouse, lambda: time.monotonic() > deadline or has_left()):
                content = draw(warehouse, asked)
        except AgentlogError as error:
            return macro("pieces.html", "problem", str(error))
        if is_kept:
            kept[key] = content
        return content
