from __future__ import annotations

import os

import click

from agentlog_cli import options
from agentlog_cli.operations.mcp_setup import require_mcp_extra
from agentlog_cli.operations.setup import checkout_at
from agentlog_writer.home import Home


@click.command("mcp", cls=options.Command)
@options.everywhere
@options.remote
def command(home: Home, remote: str | None, root: str | None, everywhere: bool) -> None:
    """Serve this repository's history to an agent, over MCP on standard input and output.

    \b
        agentlog init --mcp
        claude mcp add agentlog -- agentlog mcp --global
    """
    require_mcp_extra()
    from agentlog_cli.mcp_server.server import serve
    from agentlog_cli.mcp_server.tools import Tools

    # Outside a known repository other commands cover everything, but an agent must not.
    root = None if everywhere else root or checkout_at(home, os.getcwd()).root
    serve(Tools(home, root, os.getcwd(), remote))
