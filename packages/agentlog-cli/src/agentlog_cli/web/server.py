"""Listening on the loopback address until the user stops it."""

from __future__ import annotations

import logging
import os
import socket
import threading
import webbrowser
from contextlib import suppress

from waitress.server import create_server

from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.output import note, print_lines
from agentlog_cli.web.app import create_app
from agentlog_cli.web.guard import LOOPBACK, Guard
from agentlog_cli.web.upkeep import Upkeep
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

DEFAULT_PORT = 7411
# A browser asks for six panels at a time; the rest keep other tabs answered meanwhile.
_THREADS = 10


def serve(home: Home, root: str | None, port: int | None, *, open_browser: bool) -> None:
    """Print the page's address, then serve one repository, or all if `root` is None."""
    listener = _listen(port)
    # Requests read only what is indexed, so the first one needs this done already.
    open_warehouse(root, home).close()
    guard, upkeep = Guard(listener.getsockname()[1]), Upkeep(home, root)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        create_app(home, root, guard, upkeep),
        sockets=[listener],
        threads=_THREADS,
        ident="agentlog",
        max_request_body_size=1,
        # Lets a query notice that the browser no longer waits for it.
        channel_request_lookahead=1,
    )
    print_lines([guard.address])
    note(f"Serving {root or 'all repositories'}. Press Ctrl+C to stop.")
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
