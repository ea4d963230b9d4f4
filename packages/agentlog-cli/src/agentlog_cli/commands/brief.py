from __future__ import annotations

import sys
from functools import partial
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_history
from agentlog_cli.render.brief import brief_markdown
from agentlog_query.briefing.contents import Brief, SessionBrief
from agentlog_query.briefing.fitting import MAX_CHARS, MIN_CHARS, fit
from agentlog_query.selection import Selection
from agentlog_writer.home import Home

_READ_MORE = "Read more: `agentlog show {id} --messages --turns {turns}`, or raise `--max-chars`."


@click.command("brief", cls=options.Command)
@click.argument(
    "terms", nargs=-1, metavar="[SESSION]... [FILTER]...", shell_complete=options.complete_session
)
@click.option(
    "--max-chars",
    type=click.IntRange(MIN_CHARS, MAX_CHARS),
    default=8000,
    metavar="N",
    help=f"Print at most N characters, from {MIN_CHARS}.  [default: 8000]",
)
@click.option("--share", is_flag=True, help="Mask home folders, user names and addresses.")
@options.commits
@options.files
@options.everywhere
@options.as_json
@options.remote
def command(
    home: Home, remote: str | None, selection: Selection, max_chars: int, share: bool, as_json: bool
) -> None:
    """Sum up sessions in their own words, as a hand-over, a pull request's text or a stand-up.

    \b
        agentlog brief                     the newest session
        agentlog brief def456ab
        agentlog brief --commit main..HEAD --share
        agentlog brief by:me since:yesterday --global
    """
    # An id may name a session of any repository.
    with open_history(home, None, remote) as history:
        brief = history.brief(selection, max_chars)
        if not brief:
            filtered = selection._replace(commits=())
            output.note_nothing_found(history, filtered, "No sessions match.")
            return
        if share:
            ids = [each for top in brief.sessions for each in history.with_subagents(top.session)]
            brief = history.masker(ids).mask(brief)
    render = _json_lines if as_json else partial(brief_markdown, read_more=_READ_MORE)
    sys.stdout.write(fit(brief, max_chars, render))


def _json_lines(brief: Brief) -> str:
    """A row for each session. One more, with no session, has what is true only of them all."""
    rows = list(map(_row, brief.sessions))
    if brief.work or len(rows) != 1 or brief.session_count > 1:
        rows.append({"session": None, **_row(brief._replace(sessions=[]))})
    return "".join(f"{output.compact_json(row)}\n" for row in rows)


def _row(part: Brief | SessionBrief) -> dict[str, Any]:
    row = _without(output.as_json(part), ("sessions", "usage", "weight"))
    return {**row, "cost": part.usage.cost, "cost_is_lower_bound": part.usage.cost_is_lower_bound}


def _without(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, names) for name, item in value.items() if name not in names}
    return [_without(item, names) for item in value] if isinstance(value, list) else value
