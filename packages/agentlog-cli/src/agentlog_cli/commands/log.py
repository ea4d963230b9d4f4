from __future__ import annotations

import click

from agentlog_cli import options, output
from agentlog_cli.output import count, join_columns, minute, one_line, paint
from agentlog_query.filters.dates import days_ago, parse_span
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_query.sessions import SessionInfo

_FILES_SHOWN = 3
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
def command(
    history: History, selection: Selection, today: bool, days: int | None, limit: int, as_json: bool
) -> None:
    """List sessions, newest first.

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
    lines = (_session_line(session, with_project=not selection.root) for session in page.rows)
    output.print_page(page, as_json, lines)


def _session_line(session: SessionInfo, *, with_project: bool) -> str:
    files = session.files[:_FILES_SHOWN]
    if hidden := len(session.files) - len(files):
        files.append(f"(+{hidden} more)")
    project = session.project_name if with_project else ""
    return join_columns(
        minute(session.started_at),
        paint(one_line(session.short_id), "yellow"),
        one_line(session.agent),
        count(session.tool_calls, "tool"),
        paint(one_line(" ".join(files)), "cyan"),
        paint(one_line(f"[{project}]"), dim=True) if project else "",
        paint(f'"{one_line(session.title, 70)}"', dim=True) if session.title else "",
        paint(f"model-labelled: {one_line(session.model_summary)}", dim=True)
        if session.model_summary
        else "",
    )
