from __future__ import annotations

import click

from agentlog_cli import options
from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.output import size
from agentlog_query.sqlite.maintenance import compact
from agentlog_writer.home import Home


@click.command("compact", cls=options.Command)
def command(home: Home) -> None:
    """Rewrite the warehouse to make it smaller and faster; needs free disk space of its size.

    \b
        agentlog compact
    """
    with open_warehouse(None, home) as warehouse:
        before = warehouse.path.stat().st_size
        compact(warehouse)
        click.echo(
            f"Compacted the warehouse: {size(before)} to {size(warehouse.path.stat().st_size)}"
        )
