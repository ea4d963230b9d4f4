"""The web server: a Flask application that listens on the loopback address."""

from __future__ import annotations

import logging
import os
import re
import socket
import sqlite3
import threading
import time
import webbrowser
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from flask import Blueprint, Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup, escape
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from agentlog_cli.operations.reading import open_history
from agentlog_cli.output import clean, note, print_lines
from agentlog_cli.render.html import templating
from agentlog_cli.render.html.code import highlight
from agentlog_cli.web.guard import LOOPBACK, Guard
from agentlog_cli.web.pages import cards, dashboard, files, session, tables  # noqa: F401
from agentlog_cli.web.panels import (
    current_history,
    current_params,
    panel_for_page,
    revision,
    routes,
)
from agentlog_cli.web.params import address, hit_address, session_address
from agentlog_cli.web.upkeep import Upkeep
from agentlog_query.errors import NotFoundError, QueryCancelledError, QueryError
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_MAX_PROJECTS = 100
DEFAULT_PORT = 7411
# A browser asks for six panels at a time; the rest keep other tabs answered meanwhile.
_THREADS = 10


def serve(
    home: Home, root: str | None, remote: str | None, port: int | None, *, open_browser: bool
) -> None:
    """Print the page's address, then serve one repository, or all if `root` is None."""
    listener = _listen(port)
    # Requests read only what is indexed, so the first one needs that done already. This also stays
    # open, since the embedded ClickHouse would otherwise start again for each request.
    history = open_history(home, root, remote)
    history.last_erasure()
    scope_name = history.project_at(root).name if root else None
    if not remote:
        history.close()
    guard, upkeep = Guard(listener.getsockname()[1]), Upkeep(home, root)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        _create_app(home, root, remote, scope_name, guard, upkeep),
        sockets=[listener],
        threads=_THREADS,
        ident="agentlog",
        max_request_body_size=1,
        # Lets a query notice that the browser no longer waits for it.
        channel_request_lookahead=1,
    )
    print_lines([guard.address])
    note(f"Serving {root or 'all repositories'}. Press Ctrl+C to stop.")
    if not remote:
        upkeep.start()
    if open_browser:
        # A browser that runs in the terminal does not return.
        launch = (guard.address_for_browser,)
        threading.Thread(target=webbrowser.open, args=launch, daemon=True).start()
    server.run()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, DEFAULT_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise AgentlogError(
            f"cannot listen on port {port} ({reason}); give another --port, or none"
        ) from None


def _create_app(
    home: Home,
    root: str | None,
    remote: str | None,
    scope_name: str | None,
    guard: Guard,
    upkeep: Upkeep,
) -> Flask:
    app = Flask(__name__)
    app.config.update(HOME=home, ROOT=root, REMOTE=remote)
    app.url_map.strict_slashes = False
    shared = Path(templating.__file__).with_name("static")
    app.register_blueprint(
        Blueprint("shared", __name__, static_folder=shared, static_url_path="/shared")
    )
    app.register_blueprint(routes)
    _prepare_templates(app, root, scope_name)

    @app.before_request
    def begin() -> ResponseReturnValue | None:
        g.started = time.monotonic()
        if (answer := guard.check_request()) is None and "hidden" not in request.args:
            upkeep.wake()
        return answer

    app.after_request(guard.finish_response)

    @app.teardown_request
    def end(error: BaseException | None) -> None:
        if history := g.pop("history", None):
            history.close()

    @app.get("/revision")
    def current_revision() -> ResponseReturnValue:
        erasure = current_history().last_erasure()
        return {"revision": revision(), "erasure": erasure, "problem": upkeep.problem}

    for kind in (HTTPException, AgentlogError, sqlite3.DatabaseError, QueryCancelledError):
        app.register_error_handler(kind, _error_page)
    return app


def _prepare_templates(app: Flask, root: str | None, scope_name: str | None) -> None:
    environment = templating.prepare(app.jinja_env)
    environment.loader = ChoiceLoader([PackageLoader(__package__), templating.LOADER])
    environment.filters["sentence"] = _sentence
    environment.globals.update(
        address=address,
        current_params=current_params,
        hit_address=hit_address,
        last_erasure=lambda: current_history().last_erasure(),
        panel=panel_for_page,
        projects=lambda: [] if root else current_history().recent_projects(_MAX_PROJECTS),
        revision=revision,
        root=root,
        scope_name=scope_name,
        session_address=session_address,
        time_zone=_time_zone,
    )
    # Compiled now, so that no page is slow the first time.
    for name in environment.list_templates():
        environment.get_template(name)
    for language in ("bash", "json", "python", "typescript"):
        highlight("", language)


def _time_zone() -> str:
    now = datetime.now().astimezone()
    offset = now.isoformat()[-6:]
    return "UTC" if now.tzname() == "UTC" else f"{now.tzname()} (now UTC{offset})"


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
