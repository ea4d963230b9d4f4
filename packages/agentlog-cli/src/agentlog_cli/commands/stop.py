from __future__ import annotations

import os

import click

from agentlog_cli import options
from agentlog_cli.operations.global_setup import stop_everywhere
from agentlog_cli.operations.setup import stop
from agentlog_cli.output import one_line, print_lines
from agentlog_writer.home import Home


@click.command("stop", cls=options.Command)
@click.option(
    "--global",
    "in_every_repository",
    is_flag=True,
    help="Undo `init --global` instead. Repositories with their own `init` go on.",
)
def command(home: Home, in_every_repository: bool) -> None:
    """Stop recording this repository and remove its hooks and MCP server; the logs stay.

    \b
        agentlog stop
        agentlog stop --global
    """
    if in_every_repository:
        print_lines(_removed(stop_everywhere(home)) or ["No user-level hooks were installed"])
        click.echo("Only repositories where `agentlog init` ran are recorded. The logs are kept.")
        return
    done = stop(home, os.getcwd())
    lines = _removed(done.hooks)
    if done.mcp_files:
        lines.append(f"Removed the MCP server from {', '.join(done.mcp_files)}")
    print_lines(lines or ["No hooks were installed here"])
    if done.was_initialised:
        click.echo("Not recording. Logs in .agentlog/ are kept; `agentlog init` starts again.")
    else:
        effect = f"`agentlog sync` imports no more sessions of {one_line(done.root)}, old or new"
        click.echo(f"Not recording, and {effect}, until you run `agentlog init`.")


def _removed(hooks: dict[str, list[str]]) -> list[str]:
    return [f"Removed {agent} hooks from {', '.join(files)}" for agent, files in hooks.items()]
