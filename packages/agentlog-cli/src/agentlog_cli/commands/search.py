from __future__ import annotations

from collections.abc import Iterator

import click

from agentlog_cli import options, output
from agentlog_cli.output import join_columns, minute, one_line, paint
from agentlog_cli.render.matches import caveat, highlighted, recalled_lines
from agentlog_query.history import History
from agentlog_query.model.words import has_words
from agentlog_query.search import Hit
from agentlog_query.selection import Selection

_RECALLED = 5


@click.command("search", cls=options.Command)
@click.argument("terms", nargs=-1, required=True, metavar="WORDS... [FILTER]...")
@options.files
@options.everywhere
@options.limit(30)
@options.as_json
@options.remote
def command(history: History, selection: Selection, limit: int, as_json: bool) -> None:
    """Find words, in any order, in prompts, replies, reasoning and tool inputs; best first.

    \b
        agentlog search JWT refactor
        agentlog search '"token expired"' --file src/auth.ts
        agentlog search 'migrat*' since:30d -harness:codex
    """
    page = history.search("", selection, limit)
    if not page.rows:
        near = history.suggest_query(selection.query, selection)
        message = f"No matches. Did you mean: {near}" if near else "No matches."
        output.note_nothing_found(history, selection, message)
        if not as_json:
            _print_recalled(history, selection, limit)
    output.print_page(page, as_json, (line for hit in page.rows for line in _lines(hit)))


def _lines(hit: Hit) -> Iterator[str]:
    where = f"{hit.kind}, in a subagent" if hit.parent else hit.kind
    yield join_columns(
        minute(hit.at),
        paint(one_line(hit.short_id), "yellow"),
        one_line(hit.agent),
        where,
        paint(f'"{one_line(hit.title, 60)}"', dim=True) if hit.title else "",
    )
    yield f"  {highlighted(hit.snippet, hit.highlights)}"


def _print_recalled(history: History, selection: Selection, limit: int) -> None:
    """Show the best that `recall` finds for the same words."""
    if not any(map(has_words, selection.words())):
        return
    found = history.recall("", selection, min(limit or _RECALLED, _RECALLED))
    if found.page.rows:
        people = history.people(selection.root, (row.session for row in found.page.rows))
        heading = f"Not exact matches, but the best from `agentlog recall`. {caveat(found)}"
        output.print_lines([output.one_line(heading), *recalled_lines(found.page.rows, people)])
