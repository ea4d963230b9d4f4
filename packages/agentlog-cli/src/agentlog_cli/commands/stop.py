from __future__ import annotations

import os

import click

from agentlog_cli.operations.setup import stop
from agentlog_cli.output import print_lines


@click.command("stop")
def command() -> None:
    """Stop recording this repository and remove its hooks; the logs stay.

    \b
        agentlog stop
    """
    removed = stop(os.getcwd())
    lines = [f"Removed {agent} hooks from {', '.join(files)}" for agent, files in removed.items()]
    print_lines(lines or ["No hooks were installed here"])
    click.echo("Not recording. Logs in .agentlog/ are kept; `agentlog init` starts again.")
