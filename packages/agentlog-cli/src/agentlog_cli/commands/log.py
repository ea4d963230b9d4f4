from __future__ import annotations

import os
from datetime import date

import click

from agentlog_cli import output
from agentlog_cli.commit_option import commit_option, within_commits
from agentlog_cli.filter_command import (
    FilterCommand,
    filter_argument,
    note_nothing_found,
    typed_selection,
)
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import file_option, global_option, json_option, limit_option
from agentlog_cli.output import count, minute, one_line, paint
from agentlog_query.filters.dates import day_start, days_ago
from agentlog_query.sessions import SessionInfo, list_sessions
from agentlog_writer.home import Home

_FILES_SHOWN = 3
_NOTHING = "No sessions match."
_EMPTY = "No sessions yet. `agentlog init` records new ones; `agentlog sync` imports old ones."


@click.command("log", cls=FilterCommand)
@filter_argument
@click.option("--today", is_flag=True, help="Only sessions active today.")
@click.option(
    "--days",
    type=click.IntRange(1, 10**5),
    metavar="N",
    help="Only those active in the last N days.",
)
@file_option
@commit_option
@global_option
@limit_option(50)
@json_option
@click.pass_obj
def command(
    home: Home,
    terms: tuple[str, ...],
    today: bool,
    days: int | None,
    files: tuple[str, ...],
    commits: tuple[str, ...],
    everywhere: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List sessions, newest first.

    \b
        agentlog log --days 3
        agentlog log --file src/auth.ts
        agentlog log --commit main..HEAD
        agentlog log jwt harness:codex has:failures
    """
    root = current_root(home, everywhere)
    since = day_start(date.today()) if today else days_ago(days) if days else None
    selection = typed_selection(root, terms, files)._replace(since=since)
    with open_warehouse(root, home) as warehouse:
        selection = within_commits(warehouse, selection, commits)
        page = list_sessions(warehouse, selection, limit)
        if not page.rows:
            note_nothing_found(
                warehouse, selection, _NOTHING if selection.terms() or since or commits else _EMPTY
            )
    if as_json:
        output.print_json(map(output.as_json, page.rows))
    else:
        output.print_lines(_session_line(session, with_project=not root) for session in page.rows)
    output.note_left_out(page.has_more, limit)


def _session_line(session: SessionInfo, *, with_project: bool) -> str:
    files = session.files[:_FILES_SHOWN]
    if hidden := len(session.files) - len(files):
        files.append(f"(+{hidden} more)")
    project = os.path.basename(session.repo_root or "") if with_project else ""
    columns = (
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
    return "  ".join(filter(None, columns))
