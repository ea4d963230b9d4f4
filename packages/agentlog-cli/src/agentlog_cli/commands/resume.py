from __future__ import annotations

import shlex

import click

from agentlog_cli import options, output
from agentlog_cli.operations.resume import has_transcript, resumption
from agentlog_hooks.agents import find_agent
from agentlog_query.history import History


@click.command("resume", cls=options.Command)
@options.as_json
@options.session_id
def command(history: History, session_id: str, as_json: bool) -> None:
    """Print the agent's own command to reopen a session, in the folder it ran in.

    \b
        agentlog resume def456ab
        eval "$(agentlog resume def456ab)"
    """
    found = resumption(history, session_id)
    is_here = has_transcript(found.session)
    output.print_rows([{**found._asdict(), "has_transcript": is_here}], as_json, [found.command])
    if not is_here:
        shown = shlex.quote(session_id)
        output.note(
            f"{find_agent(found.agent).name} has no transcript of this session on this machine,"
            " so that command will not work here: it was deleted, or the session ran elsewhere."
            f" `agentlog brief {shown}` prints a hand-over for a new session, and"
            f" `agentlog show {shown}` the conversation."
        )
    if is_here and not any("{id}" in word for word in find_agent(found.agent).resume):
        output.note("That opens its folder. Choose the session there, from the chat's history.")
    if found.session != session_id:
        output.note("That is a subagent; this reopens the session it worked for.")
    if found.project_dir and found.folder != found.project_dir:
        output.note(
            f"It ran in {found.project_dir}, which cannot be entered here;"
            " the agent may not find the session from another folder."
        )
