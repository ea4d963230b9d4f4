from __future__ import annotations

import click

from agentlog_cli import output
from agentlog_cli.filter_command import (
    FilterCommand,
    filter_argument,
    note_nothing_found,
    typed_selection,
)
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import global_option, json_option, limit_option
from agentlog_query.usage.groups import GROUPS, PERIODS, session_names
from agentlog_query.usage.totals import usage_by
from agentlog_writer.home import Home

_NOTHING = "No requests match."
_EMPTY = "No usage yet. `agentlog init` records new sessions; `agentlog sync` imports old ones."


@click.command("usage", cls=FilterCommand)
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
@click.pass_obj
def command(
    home: Home, terms: tuple[str, ...], by: str, everywhere: bool, limit: int, as_json: bool
) -> None:
    """Show tokens and their estimated cost, subagents included.

    \b
        agentlog usage since:7d
        agentlog usage --by model
        agentlog usage --by session --limit 10 --global
    """
    root = current_root(home, everywhere)
    selection = typed_selection(root, terms)
    with open_warehouse(root, home) as warehouse:
        report = usage_by(warehouse, by, selection, limit)
        if not report.rows:
            note_nothing_found(warehouse, selection, _NOTHING if terms else _EMPTY)
            return
        if as_json:
            output.print_json(report.json_rows())
            if report.total.cost_is_lower_bound:
                output.note(report.total.caveat())
        else:
            from agentlog_cli.render.usage import usage_lines

            names = session_names(warehouse, report.rows) if by == "session" else {}
            output.print_lines(usage_lines(report, names))
    if report.left_out:
        kept = "latest" if by in PERIODS else "most expensive"
        output.note(f"Only the {limit} {kept} are shown; --limit 0 shows all.")
