from __future__ import annotations

import sys

import click

from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.redact import redact
from agentlog_cli.options import global_option
from agentlog_cli.output import count


@click.command("redact")
@click.option(
    "--secret",
    metavar="TEXT",
    help="Remove this text everywhere, now and in future. - asks for it, or reads standard input.",
)
@global_option
def command(secret: str | None, everywhere: bool) -> None:
    """Apply the current secret rules, or remove one secret, in what is already stored.

    \b
        agentlog redact --global
        agentlog redact --secret -
    """
    if secret == "-":
        asks = sys.stdin.isatty()
        secret = click.prompt("Secret", hide_input=True, err=True) if asks else sys.stdin.read()
    root = current_root(everywhere)
    with open_warehouse(None) as warehouse:
        done = redact(warehouse, root, secret)
    click.echo(f"Redacted {count(done.lines, 'record')} in {count(done.sessions, 'session')}.")
    if done.repository_logs:
        click.echo(
            "If a log was committed, git still holds the secret: replace it at its provider."
        )
