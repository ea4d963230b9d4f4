"""The options and arguments that commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from agentlog_cli.operations.reading import current_root, open_history
from agentlog_cli.output import one_line
from agentlog_query.history import History
from agentlog_writer.home import Home, default_home

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
global_option = click.option(
    "--global", "everywhere", is_flag=True, help="Cover all repositories, not only this one."
)
file_option = click.option(
    "--file", "files", multiple=True, metavar="PATH", help="Only sessions that changed this file."
)
commit_option = click.option(
    "--commit",
    "commits",
    multiple=True,
    metavar="REV",
    help="Only sessions whose changes are in this commit, or a range such as main..HEAD.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

_COMPLETIONS = 50


def complete_session(context: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
    """Offer the newest matching short ids and titles. To be quick, this indexes nothing."""
    from click.shell_completion import CompletionItem

    home = default_home()
    with History.as_indexed(home) as history:
        found = history.short_ids(typed, current_root(home), _COMPLETIONS)
    # A committed log chooses its own id, and bash expands what it is offered.
    plain = ((short, title) for short, title in found if short.replace("-", "").isalnum())
    return [CompletionItem(short, help=one_line(title or "", 60) or None) for short, title in plain]


def pass_session(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument SESSION, and call a command with the history and the session's full id."""

    @click.argument("typed", metavar="SESSION", shell_complete=complete_session)
    @click.pass_obj
    @wraps(command)
    def run(home: Home, /, typed: str, **options: Any) -> None:
        root = current_root(home)
        with open_history(home, None) as history:
            command(history, history.find_session(typed, root), **options)

    return run


def confirm(question: str) -> None:
    """Raise unless the user says yes."""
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
