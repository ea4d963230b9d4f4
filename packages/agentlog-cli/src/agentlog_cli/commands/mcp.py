from __future__ import annotations

import os
from importlib.util import find_spec

import click

from agentlog_cli.operations.reading import current_root
from agentlog_cli.operations.setup import checkout_at
from agentlog_cli.options import global_option
from agentlog_writer.home import Home


@click.command("mcp")
@global_option
@click.pass_obj
def command(home: Home, everywhere: bool) -> None:
    """Serve this repository's history to an agent, over MCP on standard input and output.

    \b
        claude mcp add agentlog -- agentlog mcp
    """
    if not find_spec("mcp"):
        raise click.ClickException(
            "this needs the mcp extra, on Python 3.10 or later:"
            ' in a clone, run pipx install --force ".[mcp]"'
        )
    from agentlog_cli.mcp_server.server import serve
    from agentlog_cli.mcp_server.tools import Tools

    # Outside a known repository other commands cover everything, but an agent must not.
    root = None if everywhere else current_root(home) or checkout_at(home, os.getcwd()).root
    serve(Tools(home, root, os.getcwd()))
