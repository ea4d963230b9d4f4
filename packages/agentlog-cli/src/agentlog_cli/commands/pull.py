from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import click

from agentlog_cli import options, output
from agentlog_cli.operations.sharing import current_checkout, pull_sessions
from agentlog_cli.output import count, note, one_line
from agentlog_cli.progress import progress_bar
from agentlog_query.remotes.git.pull import Pulled
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_USERS_SHOWN = 5


@click.command("pull", cls=options.Command)
@click.argument("remote", default="origin")
@options.as_json
def command(home: Home, remote: str, as_json: bool) -> None:
    """Fetch the sessions that teammates, and your other machines, have pushed to a git remote.

    REMOTE is a remote's name or address; the default is origin. No branch is touched.

    \b
        agentlog pull
        agentlog pull upstream
    """
    with progress_bar() as show:
        pulled = pull_sessions(home, current_checkout(home), remote, partial(show, "Pulling"))
    output.print_rows([pulled], as_json, map(one_line, _lines(pulled)))
    for problem in pulled.problems[1:]:
        note(problem)
    if pulled.problems:
        raise AgentlogError(f"{pulled.problems[0]}; `git push {pulled.remote} :REF` deletes a ref")


def _lines(pulled: Pulled) -> Iterator[str]:
    if pulled.records:
        added = f"{count(pulled.records, 'new record')} in {count(pulled.sessions, 'session')}"
        users = pulled.users
        named = ", ".join(users) if len(users) <= _USERS_SHOWN else count(len(users), "user")
        yield f"Pulled {added} of {named}."
    elif not pulled.refs:
        yield f"Nobody has pushed sessions to {pulled.remote} yet; `agentlog push` sends yours."
    elif not (pulled.removed_sessions or pulled.problems):
        yield f"Nothing new on {pulled.remote}."
    if pulled.removed_sessions:
        yield f"Removed {count(pulled.removed_sessions, 'session')} that the sender removed."
    if pulled.other_project_sessions:
        yield f"Left out {count(pulled.other_project_sessions, 'session')} of other projects."
    if pulled.withheld_records:
        yield f"Your config withheld text from {count(pulled.withheld_records, 'record')}."
    if pulled.damaged_lines:
        yield f"Skipped {count(pulled.damaged_lines, 'damaged line')}."
