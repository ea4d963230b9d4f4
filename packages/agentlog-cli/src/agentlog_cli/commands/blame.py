from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_checkout_history
from agentlog_cli.output import clean, minute, one_line, paint
from agentlog_query.provenance.blame import BlamedLine
from agentlog_query.provenance.why import parse_target
from agentlog_writer.home import Home

_PERSON_WIDTH, _PROMPT_WIDTH = 24, 32
# Two dots that are not a whole part of a path, as in `main..HEAD`.
_RANGE = r"[^/\\.]\.\.|\.\.[^/\\.]"


@click.command("blame", cls=options.Command)
@click.argument(
    "typed", metavar="FILE[:LINE-LINE|:NAME]", required=False, type=click.Path(readable=False)
)
@click.option(
    "--summary", is_flag=True, help="Count lines by agent, model and user; of a folder too."
)
@click.option(
    "--commit", "commits", multiple=True, metavar="RANGE", help="Sum up what these commits add."
)
@options.as_json
@options.remote
def command(
    home: Home,
    remote: str | None,
    typed: str | None,
    summary: bool,
    commits: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show each line of a file with the session and prompt that wrote it.

    A line stays blank unless a logged change is known to have written it.

    \b
        agentlog blame src/auth.ts
        agentlog blame src/auth.ts:10-20
        agentlog blame --summary src
        agentlog blame --summary main..HEAD
    """
    if summary and typed and re.search(_RANGE, typed) and not os.path.exists(typed):
        commits, typed = (*commits, typed), ""
    if typed and commits:
        raise click.UsageError("give a file or folder, or --commit, but not both")
    if summary or commits:
        _print_summary(home, remote, typed or ".", commits, as_json)
        return
    if not typed:
        raise click.UsageError("name a file, or give --summary")
    location, wanted = parse_target(home, typed, os.getcwd())
    with open_checkout_history(home, location.checkout, remote) as history:
        lines = history.blame(location, wanted)
        sessions = {line.session for line in lines if line.session}
        people = history.people(location.checkout.root, sessions)
        checkout, path = location
        unlinked = [] if sessions else history.unlinked_folders(checkout.root, path=path)
    output.print_rows(lines, as_json, _annotated_lines(lines, people))
    output.note_unlinked(unlinked)


def _print_summary(
    home: Home, remote: str | None, typed: str, commits: tuple[str, ...], as_json: bool
) -> None:
    from agentlog_cli.progress import progress_bar
    from agentlog_cli.render.authorship import summary_lines

    location, wanted = parse_target(home, typed, os.getcwd())
    with open_checkout_history(home, location.checkout, remote) as history, progress_bar() as show:
        progress = partial(show, "Tracing lines")
        if commits:
            found = history.commits_summary(commits, os.getcwd(), progress)
        else:
            found = history.path_summary(location, wanted, progress)
    rows = [{**found.total._asdict(), "lines": found.lines}, *found.rows]
    output.print_rows(rows, as_json, summary_lines(found, " ".join(commits), typed))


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
    digits = len(str(lines[-1].line)) if lines else 0
    for line in lines:
        note = notes.get((line.session, line.at, line.prompt), blank)
        short_id, person, day, prompt = map(str.ljust, note, widths)
        columns = (paint(short_id, "yellow"), person, day, paint(prompt, dim=True), "")
        margin = " ".join(columns if person else columns[:1] + columns[2:]) if notes else ""
        yield f"{margin}{line.line:>{digits}}│ {clean(line.text)}"
