from __future__ import annotations

import sys

import click

from agentlog_cli import options
from agentlog_cli.operations.destinations import has_pushed
from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.operations.removal import redact, unlearn
from agentlog_cli.output import count
from agentlog_writer.home import Home


@click.command("redact", cls=options.Command)
@click.option(
    "--secret",
    metavar="TEXT",
    help="Remove this text everywhere, now and in future. - asks for it, or reads standard input.",
)
@click.option(
    "--unlearn",
    "unlearns",
    is_flag=True,
    help="Stop replacing a value that is no secret. Asks for it, or reads standard input.",
)
@options.everywhere
def command(home: Home, root: str | None, secret: str | None, unlearns: bool) -> None:
    """Apply the current secret rules, or remove one secret, in what is already stored.

    \b
        agentlog redact --global
        agentlog redact --secret -
        agentlog redact --unlearn
    """
    if unlearns:
        if secret is not None:
            raise click.UsageError("--unlearn and --secret are opposites; give one of them")
        if unlearn(home, _read_hidden("Value")):
            click.echo("Unlearned. It is now replaced only where a rule finds it.")
        else:
            click.echo("That value was not learned, and now never will be.")
        return
    if secret == "-":
        secret = _read_hidden("Secret")
    with open_warehouse(None, home) as warehouse:
        done = redact(warehouse, root, secret)
    click.echo(f"Redacted {count(done.lines, 'record')} in {count(done.sessions, 'session')}.")
    if done.repository_logs:
        click.echo(
            "If a log was committed, git still holds the secret: replace it at its provider."
        )
    if has_pushed(home):
        click.echo("A remote keeps what you pushed until your next `agentlog push` to it.")


def _read_hidden(prompt: str) -> str:
    """Read a value in a way that keeps it off the screen and out of the shell's history."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    return sys.stdin.read()
