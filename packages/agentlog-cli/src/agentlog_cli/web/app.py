"""The Flask application: its pages, and what holds for every request."""

from __future__ import annotations

import re
import sqlite3
import time
from pathlib import Path

from flask import Blueprint, Flask, g, render_template
from flask.typing import ResponseReturnValue
from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup, escape
from werkzeug.exceptions import HTTPException

from agentlog_cli.output import clean
from agentlog_cli.render.html import templating
from agentlog_cli.render.html.code import highlight
from agentlog_cli.web.guard import Guard
from agentlog_cli.web.pages import cards, dashboard, files, session, tables  # noqa: F401
from agentlog_cli.web.panels import (
    current_history,
    current_params,
    panel_for_page,
    revision,
    routes,
)
from agentlog_cli.web.params import address, session_address
from agentlog_cli.web.upkeep import Upkeep
from agentlog_query.errors import NotFoundError, QueryCancelledError, QueryError
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_MAX_PROJECTS = 100


def create_app(home: Home, root: str | None, guard: Guard, upkeep: Upkeep) -> Flask:
    app = Flask(__name__)
    app.config.update(HOME=home, ROOT=root)
    app.url_map.strict_slashes = False
    shared = Path(templating.__file__).with_name("static")
    app.register_blueprint(
        Blueprint("shared", __name__, static_folder=shared, static_url_path="/shared")
    )
    app.register_blueprint(routes)
    _prepare_templates(app, root)

    @app.before_request
    def begin() -> ResponseReturnValue | None:
        g.started = time.monotonic()
        if (answer := guard.check_request()) is None:
            upkeep.wake()
        return answer

    app.after_request(guard.finish_response)

    @app.teardown_request
    def end(error: BaseException | None) -> None:
        if history := g.pop("history", None):
            history.close()

    @app.get("/revision")
    def current_revision() -> ResponseReturnValue:
        return {"revision": revision(), "problem": upkeep.problem}

    for kind in (HTTPException, AgentlogError, sqlite3.DatabaseError, QueryCancelledError):
        app.register_error_handler(kind, _error_page)
    return app


def _prepare_templates(app: Flask, root: str | None) -> None:
    environment = templating.prepare(app.jinja_env)
    environment.loader = ChoiceLoader([PackageLoader(__package__), templating.LOADER])
    environment.filters["sentence"] = _sentence
    environment.globals.update(
        address=address,
        current_params=current_params,
        panel=panel_for_page,
        projects=lambda: [] if root else current_history().recent_projects(_MAX_PROJECTS),
        revision=revision,
        root=root,
        session_address=session_address,
    )
    # Compiled now, so that no page is slow the first time.
    for name in environment.list_templates():
        environment.get_template(name)
    for language in ("bash", "json", "python", "typescript"):
        highlight("", language)


def _sentence(message: str) -> Markup:
    """Turn a terminal message, in lower case with commands in backticks, into an HTML sentence."""
    text = str(escape(clean(message)))
    text = re.sub(r"^[a-z]+(?= )", lambda word: word[0].capitalize(), text)
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", text) + "." * (text[-1:] not in ".?"))


def _error_page(error: Exception) -> ResponseReturnValue:
    status, message = 500, str(error)
    if isinstance(error, HTTPException):
        status = error.code or status
        message = "There is no page at this address" if status == 404 else str(error.description)
    elif isinstance(error, (NotFoundError, QueryError)):
        status = 404 if isinstance(error, NotFoundError) else 400
    elif isinstance(error, sqlite3.DatabaseError):
        message = f"the warehouse cannot be used ({error}); run `agentlog doctor`"
    return render_template("error.html", status=status, message=message), status
