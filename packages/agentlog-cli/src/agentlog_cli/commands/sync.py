from __future__ import annotations

from pathlib import Path

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root
from agentlog_cli.operations.sync import AgentReport, open_and_sync
from agentlog_cli.options import json_option
from agentlog_cli.output import count, note
from agentlog_cli.progress import progress_bar
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

_PROBLEMS_SHOWN = 5


@click.command("sync")
@click.option(
    "--from",
    "user_home",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="HOME",
    help="Read another home folder, such as a backup or another machine's.",
)
@json_option
@click.pass_obj
def command(home: Home, user_home: Path | None, as_json: bool) -> None:
    """Import the history that your agents already keep, and whatever hooks have missed.

    \b
        agentlog sync
        agentlog sync --from /mnt/old-laptop/home/me
    """
    current_root(home)
    with progress_bar("Importing") as on_progress:
        reports = open_and_sync(home, user_home, on_progress)
    found = [report for report in reports if report.is_found or report.problems]
    if as_json:
        output.print_json(map(output.as_json, reports))
    elif found:
        output.print_lines(map(_summary, found))
    else:
        note(f"No agent history found; looked in {', '.join(r.location for r in reports)}")
    for notice in filter(None, (report.notice for report in found)):
        note(notice)
    problems = [problem for report in found for problem in report.problems]
    for problem in problems[1:_PROBLEMS_SHOWN]:
        note(problem)
    if problems:
        raise AgentlogError(f"{count(len(problems), 'source')} could not be read: {problems[0]}")


def _summary(report: AgentReport) -> str:
    added = f"{report.updated_sessions:,} updated, {count(report.records, 'new record')}"
    facts = [count(report.sessions, "session"), added if report.records else "nothing new"]
    if report.damaged_lines:
        facts.append(f"{count(report.damaged_lines, 'damaged line')} skipped")
    if report.unknown_records:
        facts.append(count(report.unknown_records, "unknown record"))
    return f"{report.agent}: {', '.join(facts)}"
