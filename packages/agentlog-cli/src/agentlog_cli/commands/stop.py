from __future__ import annotations

import os

import click

from agentlog_cli import options
from agentlog_cli.operations.setup import stop
from agentlog_cli.output import one_line, print_lines
from agentlog_writer.home import Home


@click.command("stop", cls=options.Command)
def command(home: Home) -> None:
    """Stop recording this repository and remove its hooks and MCP server; the logs stay.

    \b
        agentlog stop
    """
    done = stop(home, os.getcwd())
    lines = [f"Removed {name} hooks from {', '.join(files)}" for name, files in done.hooks.items()]
    if done.mcp_files:
        lines.append(f"Removed the MCP server from {', '.join(done.mcp_files)}")
    print_lines(lines or ["No hooks were installed here"])
    if done.was_initialised:
        click.echo("Not recording. Logs in .agentlog/ are kept; `agentlog init` starts again.")
    else:
        effect = f"`agentlog sync` imports no more sessions of {one_line(done.root)}, old or new"
        click.echo(f"Not recording, and {effect}, until you run `agentlog init`.")
