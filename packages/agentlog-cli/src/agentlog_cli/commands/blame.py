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

_PROMPT_WIDTH = 32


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
    output.print_rows(lines, as_json, _annotated_lines(lines))


def _annotated_lines(lines: list[BlamedLine]) -> Iterator[str]:
    notes = {
        origin: (
            one_line(origin[0] or "", 12),
            minute(origin[1])[:10],
            one_line(origin[2] or "", _PROMPT_WIDTH),
        )
        for origin in {(line.short_id, line.at, line.prompt) for line in lines}
        if origin[1] is not None
    }
    widths = [max(map(len, column)) for column in zip(("", "", ""), *notes.values())]
    digits = len(str(len(lines)))
    for line in lines:
        note = notes.get((line.short_id, line.at, line.prompt), ("", "", ""))
        short_id, day, prompt = map(str.ljust, note, widths)
        margin = f"{paint(short_id, 'yellow')} {day} {paint(prompt, dim=True)} " if notes else ""
        yield f"{margin}{line.line:>{digits}}│ {clean(line.text)}"
