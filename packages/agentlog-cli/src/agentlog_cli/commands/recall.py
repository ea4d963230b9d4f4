from __future__ import annotations

import sys

import click

from agentlog_cli import options, output
from agentlog_cli.render.matches import caveat, recalled_lines
from agentlog_query.history import History
from agentlog_query.selection import Selection


@click.command("recall", cls=options.Command)
@click.argument("terms", nargs=-1, required=True, metavar="QUESTION... [FILTER]...")
@options.files
@options.everywhere
@options.limit(5)
@options.as_json
@options.remote
def command(history: History, selection: Selection, limit: int, as_json: bool) -> None:
    """Ask in your own words, and get the sessions that best answer, with their passages.

    \b
        agentlog recall "why did we drop the retry queue?"
        agentlog recall "the flaky login test last week" branch:main
    """
    found = history.recall("", selection, limit)
    if not found.page.rows:
        output.note_nothing_found(history, selection, "Nothing is really close.")
    elif said := caveat(found):
        # It goes with the sessions, so that whoever reads them from a pipe is told too.
        print(output.one_line(said), file=sys.stderr if as_json else sys.stdout)
    people = history.people(selection.root, (row.session for row in found.page.rows))
    output.print_rows(found.page.rows, as_json, recalled_lines(found.page.rows, people))
