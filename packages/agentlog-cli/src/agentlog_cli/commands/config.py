from __future__ import annotations

import click

from agentlog_cli.operations.setup import write_global_config
from agentlog_writer.home.config import global_config_path


@click.group("config", no_args_is_help=False)
def command() -> None:
    """Manage the global defaults, which each new repository inherits.

    \b
        agentlog config init
    """


@command.command("init")
def init() -> None:
    """Write the global config with its defaults, unless there is one.

    \b
        agentlog config init
    """
    if write_global_config():
        click.echo(f"Wrote {global_config_path()}")
    else:
        click.echo(f"{global_config_path()} already exists; left as it is")
