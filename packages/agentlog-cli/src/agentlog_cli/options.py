"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from agentlog_writer.home import default_home

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
global_option = click.option(
    "--global", "everywhere", is_flag=True, help="Cover all repositories, not only this one."
)
file_option = click.option(
    "--file", "files", multiple=True, metavar="PATH", help="Only sessions that changed this file."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

_COMPLETIONS = 50


def complete_session(context: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
    """Offer the newest matching short ids, with their titles. A key press indexes nothing."""
    from click.shell_completion import CompletionItem

    from agentlog_cli.operations.reading import current_root
    from agentlog_cli.output import one_line
    from agentlog_query.sessions import short_ids
    from agentlog_query.warehouse import Warehouse

    with Warehouse(default_home()) as warehouse:
        found = short_ids(warehouse, typed, current_root(default_home()), _COMPLETIONS)
    # A committed log chooses its own id, and bash expands what it is offered.
    plain = ((short, title) for short, title in found if short.replace("-", "").isalnum())
    return [CompletionItem(short, help=one_line(title or "", 60) or None) for short, title in plain]


session_argument = click.argument("session_id", metavar="SESSION", shell_complete=complete_session)


def confirm(question: str) -> None:
    """Go on only if the user says yes."""
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        click.echo(err=True)
        agreed = False
    if not agreed:
        raise click.ClickException("nothing was done; answer y, or pass --yes")


def limit_option(default: int) -> Decorator:
    return click.option(
        "--limit",
        type=click.IntRange(0, 10**9),
        default=default,
        metavar="N",
        help=f"Print at most N rows; 0 for all.  [default: {default}]",
    )
