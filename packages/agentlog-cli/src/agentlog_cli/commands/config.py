from __future__ import annotations

import click

from agentlog_cli import options
from agentlog_cli.operations.setup import write_global_config
from agentlog_writer.home import Home


@click.group("config", no_args_is_help=False)
def command() -> None:
    """Manage the global defaults, which each new repository inherits.

    \b
        agentlog config init
    """


@command.command("init", cls=options.Command)
def init(home: Home) -> None:
    """Write the global config with its defaults, unless there is one.

    \b
        agentlog config init
    """
    if write_global_config(home):
        click.echo(f"Wrote {home.config}")
    else:
        click.echo(f"{home.config} already exists; left as it is")
