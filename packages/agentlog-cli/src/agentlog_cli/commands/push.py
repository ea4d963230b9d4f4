from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial

import click

from agentlog_cli import options, output
from agentlog_cli.operations.sharing import (
    Proposal,
    current_checkout,
    push_sessions,
    switch_off_auto_push,
)
from agentlog_cli.output import count, minute, note, one_line, size
from agentlog_cli.progress import progress_bar
from agentlog_query.clickhouse.address import is_clickhouse
from agentlog_query.remotes.outgoing import Scope
from agentlog_query.remotes.results import Pushed
from agentlog_writer.home import Home


@click.command("push", cls=options.Command)
@click.argument("destination", metavar="[REMOTE]", default="origin")
@click.option("--all", "imported", is_flag=True, help="Also send sessions from before `init`.")
@click.option("--global", "everywhere", is_flag=True, help="Also send those of other projects.")
@click.option(
    "--auto/--no-auto",
    default=None,
    help="From now on, also push in the background when a session ends; or stop that.",
)
@options.yes
@options.as_json
def command(
    home: Home,
    destination: str,
    imported: bool,
    everywhere: bool,
    auto: bool | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Send your sessions of this project to a git remote or to ClickHouse, for your team to read.

    REMOTE is a git remote's name or address, or a ClickHouse address; the default is origin. No
    branch is touched.

    \b
        agentlog push
        agentlog push --all
        agentlog push --auto --yes
        agentlog push git@example.com:team/sessions.git
        agentlog push clickhouses://me@db.example.com --global
    """
    checkout = current_checkout(home)
    if auto is False:
        switch_off_auto_push(home, checkout.root)
        note("Sessions are no longer pushed when they end. Nothing was pushed now.")
        return
    ask, scope = partial(_ask, yes), Scope(imported, everywhere)
    with progress_bar() as show:
        pushed = push_sessions(
            home,
            checkout,
            destination,
            scope,
            ask,
            partial(show, "Pushing"),
            switches_auto_on=bool(auto),
        )
    output.print_rows([pushed], as_json, map(one_line, _lines(pushed)))
    if pushed.removed_sessions or pushed.rewritten_sessions:
        keeper = "The git host may keep it until it collects garbage"
        keeper = keeper if pushed.ref else "ClickHouse may keep it until it merges its files"
        note(
            f"Teammates lose the old text at their next pull. {keeper}, and in its backups,"
            " so replace any secret at its provider."
        )
    if auto:
        note("Each session is now pushed when it ends; `agentlog push --no-auto` stops it.")


def _ask(yes: bool, proposal: Proposal) -> None:
    what = f"{count(proposal.sessions, 'session')} ({size(proposal.log_bytes)})"
    note(f"This sends {what} of {proposal.user} to {proposal.address}, and later pushes send more.")
    for session in proposal.newest:
        title = one_line(session.title or "", 70)
        click.echo(f"  {minute(session.started_at)} {one_line(session.short_id)} {title}", err=True)
    if more := proposal.sessions - len(proposal.newest):
        click.echo(f"  and {more:,} more", err=True)
    if proposal.imported_left_out and not yes:
        note(f"It leaves out {_imported(proposal.imported_left_out)}")
    place = "database" if is_clickhouse(proposal.address) else "repository"
    note(f"Whoever can read that {place} can read their prompts, replies, commands and edits.")
    if not yes:
        if not sys.stdin.isatty():
            raise click.ClickException("nothing was sent; without a terminal, pass --yes to agree")
        output.confirm("Push?")


def _lines(pushed: Pushed) -> Iterator[str]:
    if pushed.records:
        added = f"{count(pushed.records, 'new record')} in {count(pushed.sessions, 'session')}"
        yield f"Pushed {added} to {pushed.remote}."
    if pushed.removed_sessions:
        yield f"Removed {count(pushed.removed_sessions, 'forgotten session')} from {pushed.remote}."
    if pushed.rewritten_sessions:
        yield f"Removed text from {count(pushed.rewritten_sessions, 'session')} on {pushed.remote}."
    if not (pushed.records or pushed.removed_sessions or pushed.rewritten_sessions):
        yield f"Nothing new to push to {pushed.remote}."
    if others := pushed.other_account_sessions:
        yield f"Left out {count(others, 'session')} that another account pushed first."
    if pushed.imported_left_out:
        yield f"Left out {_imported(pushed.imported_left_out)}"


def _imported(sessions: int) -> str:
    return f"{count(sessions, 'session')} from before `agentlog init`; --all sends those too."
