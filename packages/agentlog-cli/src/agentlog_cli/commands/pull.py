from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

import click

from agentlog_cli import options, output
from agentlog_cli.operations.sharing import current_checkout, pull_selected, pull_sessions
from agentlog_cli.output import count, note, one_line
from agentlog_cli.progress import progress_bar
from agentlog_query.clickhouse.address import is_clickhouse
from agentlog_query.filters.syntax import filter_from_arguments
from agentlog_query.remotes.results import Pulled
from agentlog_query.selection import Selection
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_USERS_SHOWN = 5


@click.command("pull", cls=options.Command)
@click.argument("source", metavar="[REMOTE]", default="origin")
@options.terms
@options.everywhere
@options.as_json
def command(
    home: Home, source: str, terms: tuple[str, ...], everywhere: bool, as_json: bool
) -> None:
    """Fetch the sessions of this project that teammates, and your other machines, have pushed.

    REMOTE is a git remote's name or address, or a ClickHouse address; the default is origin. No
    branch is touched. FILTER and --global are for ClickHouse.

    \b
        agentlog pull
        agentlog pull upstream
        agentlog pull clickhouses://me@db.example.com since:30d
    """
    if (terms or everywhere) and not is_clickhouse(source):
        raise click.UsageError(
            "a git remote gives all of a project's sessions; leave out the filter and --global"
        )
    with progress_bar() as show:
        progress = partial(show, "Pulling")
        if is_clickhouse(source):
            root = None if everywhere else current_checkout(home).root
            selection = Selection(root, cwd=os.getcwd(), query=filter_from_arguments(terms))
            pulled = pull_selected(home, source, selection, progress)
        else:
            pulled = pull_sessions(home, current_checkout(home), source, progress)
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
