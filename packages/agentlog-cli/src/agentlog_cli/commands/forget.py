from __future__ import annotations

import shlex

import click

from agentlog_cli import options, output
from agentlog_cli.operations.destinations import has_pushed
from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.operations.removal import (
    find_stored_or_pruned,
    forget,
    project_sessions,
    sessions_left,
)
from agentlog_cli.output import count, minute, note
from agentlog_query.errors import NotFoundError
from agentlog_query.sessions import describe_session
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_SESSIONS_SHOWN = 10


@click.command("forget", cls=options.Command)
@click.argument(
    "sessions", nargs=-1, metavar="[SESSION]...", shell_complete=options.complete_session
)
@click.option("--project", metavar="DIR", help="Forget every session that ran in this folder.")
@options.yes
def command(
    home: Home, root: str | None, sessions: tuple[str, ...], project: str | None, yes: bool
) -> None:
    """Remove sessions and their subagents from all of agentlog's files, and never log them again.

    \b
        agentlog forget def456ab
        agentlog forget --project ~/src/client-work --yes
    """
    if bool(sessions) == bool(project):
        raise click.UsageError("give either session ids or --project DIR")
    with open_warehouse(None, home) as warehouse:
        ids = [find_stored_or_pruned(warehouse, typed, root) for typed in sessions]
        if project:
            _note_sessions_left(warehouse, project)
        ids = project_sessions(warehouse, project) if project else list(dict.fromkeys(ids))
        if not yes:
            for session_id in ids[:_SESSIONS_SHOWN]:
                note(_describe(warehouse, session_id))
            output.confirm(f"Forget {count(len(ids), 'session')}? This cannot be undone")
        subagents = len(forget(warehouse, ids, project)) - len(ids)
    click.echo(f"Forgot {count(len(ids), 'session')} and {count(subagents, 'subagent')}.")
    click.echo("The agent's own transcripts, and any log in a git commit, are not changed.")
    if has_pushed(home):
        click.echo("A remote keeps what you pushed until your next `agentlog push` to it.")


def _describe(warehouse: Warehouse, session_id: str) -> str:
    try:
        session = describe_session(warehouse, session_id)
    except NotFoundError:
        return f"{session_id} (pruned here)"
    return f"{minute(session.started_at)} {session.short_id} {session.title or ''}"


def _note_sessions_left(warehouse: Warehouse, project: str) -> None:
    try:
        left = sessions_left(warehouse, project)
    except (AgentlogError, OSError) as error:
        note(f"Sessions outside that folder stay, and could not be searched: {error}")
        return
    for what_they_did, ids in left.items():
        note(f"This leaves {count(len(ids), 'session')} that {what_they_did}. To remove those too:")
        note(f"  agentlog forget {shlex.join(ids)}")
