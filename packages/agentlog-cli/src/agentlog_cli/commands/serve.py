from __future__ import annotations

import click

from agentlog_cli import options
from agentlog_writer.home import Home


@click.command("serve", cls=options.Command)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Listen on this port; 0 for any.  [default: 7411, or any if that is taken]",
)
@click.option("--no-open", is_flag=True, help="Only print the address; open no browser.")
@options.everywhere
@options.remote
def command(
    home: Home, remote: str | None, root: str | None, port: int | None, no_open: bool
) -> None:
    """Browse sessions, costs and files on a web page that only you can read.

    \b
        agentlog serve
        agentlog serve --global --port 8000 --no-open
    """
    from agentlog_cli.web.app import serve

    serve(home, root, remote, port, open_browser=not no_open)
