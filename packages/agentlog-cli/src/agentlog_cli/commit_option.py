"""`--commit`, for the commands that select sessions."""

from __future__ import annotations

from collections.abc import Sequence

import click

from agentlog_query.selection import Selection
from agentlog_query.warehouse import Warehouse

commit_option = click.option(
    "--commit",
    "commits",
    multiple=True,
    metavar="REV",
    help="Only sessions whose changes are in this commit, or a range such as main..HEAD.",
)


def within_commits(warehouse: Warehouse, selection: Selection, commits: Sequence[str]) -> Selection:
    if not commits:
        return selection
    from agentlog_query.provenance.commits import sessions_behind

    return selection._replace(sessions=sessions_behind(warehouse, commits, selection.cwd))
