from __future__ import annotations

import click

from agentlog_cli import output
from agentlog_cli.filter_command import SelectingCommand, filter_argument, note_nothing_found
from agentlog_cli.options import global_option, json_option, limit_option
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_query.usage.totals import GROUPS

_NOTHING = "No requests match."
_EMPTY = "No usage yet. `agentlog init` records new sessions; `agentlog sync` imports old ones."


@click.command("usage", cls=SelectingCommand)
@filter_argument
@click.option(
    "--by",
    type=click.Choice(GROUPS, case_sensitive=False),
    default="day",
    show_default=True,
    help="What each row covers.",
)
@global_option
@limit_option(0)
@json_option
def command(history: History, selection: Selection, by: str, limit: int, as_json: bool) -> None:
    """Show tokens and their estimated cost, subagents included.

    \b
        agentlog usage since:7d
        agentlog usage --by model
        agentlog usage --by session --limit 10 --global
    """
    report = history.usage(by, selection, limit)
    if not report.rows:
        note_nothing_found(history, selection, _NOTHING if selection.query else _EMPTY)
    elif as_json:
        output.print_json(report.json_rows())
        if report.total.cost_is_lower_bound:
            output.note(report.total.caveat())
    else:
        from agentlog_cli.render.usage import usage_lines

        output.print_lines(usage_lines(report))
    if report.left_out:
        kept = "latest" if report.is_by_period else "most expensive"
        output.note(f"Only the {limit} {kept} are shown; --limit 0 shows all.")
