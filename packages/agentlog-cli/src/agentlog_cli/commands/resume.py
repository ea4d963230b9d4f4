from __future__ import annotations

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.resume import resumption
from agentlog_cli.options import json_option, session_argument
from agentlog_query.sessions import find_session
from agentlog_writer.home import Home


@click.command("resume")
@session_argument
@json_option
@click.pass_obj
def command(home: Home, session_id: str, as_json: bool) -> None:
    """Print the agent's own command to reopen a session, in the folder it ran in.

    \b
        agentlog resume def456ab
        eval "$(agentlog resume def456ab)"
    """
    root = current_root(home)
    with open_warehouse(None, home) as warehouse:
        session_id = find_session(warehouse, session_id, root)
        found = resumption(warehouse, session_id)
    if as_json:
        output.print_json([output.as_json(found)])
    else:
        output.print_lines([found.command])
    if found.session != session_id:
        output.note("That is a subagent; this reopens the session it worked for.")
    if found.project_dir and found.folder != found.project_dir:
        output.note(
            f"It ran in {found.project_dir}, which cannot be entered here;"
            " the agent may not find the session from another folder."
        )
