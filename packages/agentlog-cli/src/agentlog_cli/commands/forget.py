from __future__ import annotations

import click

from agentlog_cli.operations.forget import forget, project_sessions
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import complete_session, confirm, yes_option
from agentlog_cli.output import count, minute, note
from agentlog_query.sessions import describe_session, find_session

_SESSIONS_SHOWN = 10


@click.command("forget")
@click.argument("sessions", nargs=-1, metavar="[SESSION]...", shell_complete=complete_session)
@click.option("--project", metavar="DIR", help="Forget every session that ran in this folder.")
@yes_option
def command(sessions: tuple[str, ...], project: str | None, yes: bool) -> None:
    """Remove sessions and their subagents from every file of agentlog's, and never log them again.

    \b
        agentlog forget def456ab
        agentlog forget --project ~/src/client-work --yes
    """
    if bool(sessions) == bool(project):
        raise click.UsageError("give either session ids or --project DIR")
    root = current_root()
    with open_warehouse(None) as warehouse:
        ids = [find_session(warehouse, typed, root) for typed in sessions]
        ids = project_sessions(warehouse, project) if project else list(dict.fromkeys(ids))
        if not yes:
            for session in (describe_session(warehouse, each) for each in ids[:_SESSIONS_SHOWN]):
                note(f"{minute(session.started_at)} {session.short_id} {session.title or ''}")
            confirm(f"Forget {count(len(ids), 'session')}? This cannot be undone")
        subagents = len(forget(warehouse, ids, project)) - len(ids)
    click.echo(f"Forgot {count(len(ids), 'session')} and {count(subagents, 'subagent')}.")
    click.echo("The agent's own transcripts, and any log in a git commit, are not changed.")
