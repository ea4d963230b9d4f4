from __future__ import annotations

import os
from collections.abc import Iterator

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_checkout_history
from agentlog_cli.output import clean, minute, one_line, paint
from agentlog_query.provenance.blame import BlamedLine
from agentlog_query.provenance.paths import locate
from agentlog_writer.home import Home

_PERSON_WIDTH, _PROMPT_WIDTH = 24, 32


@click.command("blame", cls=options.Command)
@click.argument("file", type=click.Path(readable=False))
@options.as_json
def command(home: Home, file: str, as_json: bool) -> None:
    """Show each line of a file with the session and prompt that wrote it.

    A line stays blank unless a logged change is known to have written it.

    \b
        agentlog blame src/auth.ts
    """
    location = locate(home, file, os.getcwd())
    with open_checkout_history(home, location.checkout) as history:
        lines = history.blame(location)
        sessions = {line.session for line in lines if line.session}
        people = history.people(location.checkout.root, sessions)
        checkout, path = location
        unlinked = [] if sessions else history.unlinked_folders(checkout.root, path=path)
    output.print_rows(lines, as_json, _annotated_lines(lines, people))
    output.note_unlinked(unlinked)


def _annotated_lines(lines: list[BlamedLine], people: dict[str, str]) -> Iterator[str]:
    notes = {
        key: (
            one_line(line.short_id or "", 12),
            one_line(people.get(str(line.session), ""), _PERSON_WIDTH),
            minute(line.at)[:10],
            one_line(line.prompt or "", _PROMPT_WIDTH),
        )
        for key, line in {(line.session, line.at, line.prompt): line for line in lines}.items()
        if line.at is not None
    }
    blank = ("", "", "", "")
    widths = [max(map(len, column)) for column in zip(blank, *notes.values())]
    digits = len(str(len(lines)))
    for line in lines:
        note = notes.get((line.session, line.at, line.prompt), blank)
        short_id, person, day, prompt = map(str.ljust, note, widths)
        columns = (paint(short_id, "yellow"), person, day, paint(prompt, dim=True), "")
        margin = " ".join(columns if person else columns[:1] + columns[2:]) if notes else ""
        yield f"{margin}{line.line:>{digits}}│ {clean(line.text)}"
