from __future__ import annotations

from collections.abc import Iterator

import click

from agentlog_cli import output
from agentlog_cli.filter_command import FilterCommand, note_nothing_found, typed_selection
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import file_option, global_option, json_option, limit_option
from agentlog_cli.output import clean, minute, one_line, paint
from agentlog_query.search import Hit, search, suggest_query
from agentlog_writer.home import Home


@click.command("search", cls=FilterCommand)
@click.argument("words", nargs=-1, required=True, metavar="WORDS... [FILTER]...")
@file_option
@global_option
@limit_option(30)
@json_option
@click.pass_obj
def command(
    home: Home,
    words: tuple[str, ...],
    files: tuple[str, ...],
    everywhere: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Find words, in any order, in prompts, replies, reasoning and tool inputs; best first.

    \b
        agentlog search JWT refactor
        agentlog search '"token expired"' --file src/auth.ts
        agentlog search 'migrat*' since:30d -harness:codex
    """
    root = current_root(home, everywhere)
    typed = typed_selection(root, words, files)
    query, selection = typed.query, typed._replace(query="")
    with open_warehouse(root, home) as warehouse:
        page = search(warehouse, query, selection, limit)
        if not page.rows:
            near = suggest_query(warehouse, query, selection)
            note_nothing_found(
                warehouse, typed, f"No matches. Did you mean: {near}" if near else "No matches."
            )
    if as_json:
        output.print_json(map(output.as_json, page.rows))
    else:
        output.print_lines(line for hit in page.rows for line in _lines(hit))
    output.note_left_out(page.has_more, limit)


def _lines(hit: Hit) -> Iterator[str]:
    where = f"{hit.kind}, in a subagent" if hit.parent else hit.kind
    columns = (
        minute(hit.at),
        paint(one_line(hit.short_id), "yellow"),
        one_line(hit.agent),
        where,
        paint(f'"{one_line(hit.title, 60)}"', dim=True) if hit.title else "",
    )
    yield "  ".join(filter(None, columns))
    pieces: list[str] = []
    position = 0
    for start, end in hit.highlights:
        pieces += (
            clean(hit.snippet[position:start]),
            paint(clean(hit.snippet[start:end]), "red", bold=True),
        )
        position = end
    yield "  " + "".join(pieces) + clean(hit.snippet[position:])
