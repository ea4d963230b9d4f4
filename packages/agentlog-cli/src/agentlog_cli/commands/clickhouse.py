from __future__ import annotations

import re

import click

from agentlog_cli.output import print_lines
from agentlog_query.clickhouse.tables import create_statements, role_statements
from agentlog_writer.home.checkouts import project_address


def _plain_name(context: click.Context, parameter: click.Parameter, typed: str) -> str:
    if not re.fullmatch(r"\w+", typed, re.ASCII):
        raise click.BadParameter("use only letters, digits and underscores")
    return typed


_database = click.option(
    "--database",
    default="agentlog",
    show_default=True,
    callback=_plain_name,
    help="As in the address.",
)
_cluster = click.option("--cluster", metavar="NAME", help="For this cluster's shards and replicas.")


@click.group("clickhouse")
def command() -> None:
    """Print the SQL with which an administrator sets up ClickHouse. Nothing is run.

    \b
        agentlog clickhouse tables
        agentlog clickhouse role payments github.com/example/payments
    """


@command.command()
@_database
@_cluster
def tables(database: str, cluster: str | None) -> None:
    """Print the tables and views. On one server, the first push creates them itself.

    \b
        agentlog clickhouse tables --cluster main | clickhouse-client --multiquery
    """
    print_lines(f"{statement};" for statement in create_statements(database, cluster))


@command.command()
@click.argument("name")
@click.argument("projects", nargs=-1, metavar="[PROJECT]...")
@click.option("--all", "reads_all", is_flag=True, help="Let it read every project.")
@_database
@_cluster
def role(
    name: str, projects: tuple[str, ...], reads_all: bool, database: str, cluster: str | None
) -> None:
    """Print a role whose members write their own sessions, and read those of some projects.

    PROJECT is a project's id: its origin, as host/path.

    \b
        agentlog clickhouse role payments github.com/example/payments
        agentlog clickhouse role leads --all
    """
    if bool(projects) == reads_all:
        raise click.UsageError("give projects or --all, but not both")
    ids = [project_address(each) or each.lower() for each in projects]
    print_lines(f"{each};" for each in role_statements(database, name, ids, on_cluster=cluster))
