from __future__ import annotations

from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.render.session_rows import session_rows
from agentlog_cli.render.widths import output_width
from agentlog_query.filters.dates import days_ago, parse_span
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_query.sessions import SessionInfo
from agentlog_query.usage.lower_bounds import footnote
from agentlog_query.usage.totals import UsageTotals
from agentlog_writer.errors import ConfigError

_NOTHING = "No sessions match."
_EMPTY = "No sessions yet. `agentlog init` records new ones; `agentlog sync` imports old ones."


@click.command("log", cls=options.Command)
@options.terms
@click.option("--today", is_flag=True, help="Only sessions active today.")
@click.option(
    "--days",
    type=click.IntRange(1, 10**5),
    metavar="N",
    help="Only those active in the last N days.",
)
@options.files
@options.commits
@options.everywhere
@options.limit(50)
@options.as_json
@options.remote
def command(
    history: History, selection: Selection, today: bool, days: int | None, limit: int, as_json: bool
) -> None:
    """List sessions, newest first, with their branches and estimated costs.

    \b
        agentlog log --days 3
        agentlog log --file src/auth.ts
        agentlog log --commit main..HEAD
        agentlog log jwt harness:codex has:failures
    """
    since = parse_span("today")[0] if today else days_ago(days) if days else None
    selection = selection._replace(since=since)
    page = history.sessions(selection, limit)
    if not page.rows:
        is_narrowed = selection.terms() or since or selection.commits
        output.note_nothing_found(history, selection, _NOTHING if is_narrowed else _EMPTY)
    ids = [session.session for session in page.rows]
    usages = _usages(history, ids)
    if as_json:
        output.print_json(_row(session, usages.get(session.session)) for session in page.rows)
    else:
        people, with_project = history.people(selection.root, ids), not selection.root
        output.print_lines(
            session_rows(page.rows, usages, people, output_width(), with_project=with_project)
        )
        if why := footnote(each.as_row() for each in usages.values() if each.cost is not None):
            output.note(why)
    output.note_left_out(page.has_more, limit)


def _usages(history: History, ids: list[str]) -> dict[str, UsageTotals]:
    """A mistake in the user's own prices must not hide the sessions."""
    try:
        return history.session_usage(ids)
    except ConfigError as error:
        output.note(f"Costs are left out: {error}")
        return {}


def _row(session: SessionInfo, usage: UsageTotals | None) -> dict[str, Any]:
    return {
        **output.as_json(session),
        "cost": usage and usage.cost,
        "cost_is_lower_bound": bool(usage and usage.cost_is_lower_bound),
    }
