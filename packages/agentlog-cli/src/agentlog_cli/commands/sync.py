from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.sync import AgentReport, archive_notes, open_and_sync
from agentlog_cli.operations.tying import tie_by_evidence
from agentlog_cli.output import count, note
from agentlog_cli.progress import progress_bar
from agentlog_cli.render.ties import describe_tied
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout

if TYPE_CHECKING:
    from agentlog_hooks.capture.other_home import OtherHome

_PROBLEMS_SHOWN = 5


@click.command("sync", cls=options.Command)
@click.option(
    "--from",
    "user_home",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="HOME",
    help="Read another home folder, such as a backup or another machine's.",
)
@click.option(
    "--user",
    "typed_user",
    metavar="ADDRESS",
    help="Whose home that is, as ADDRESS or 'Name <ADDRESS>'. Default: its git config's user.",
)
@options.as_json
def command(home: Home, user_home: Path | None, typed_user: str | None, as_json: bool) -> None:
    """Import the history that your agents already keep, and whatever hooks have missed.

    \b
        agentlog sync
        agentlog sync --from /mnt/old-laptop/home/me
        agentlog sync --from /mnt/shared/home --user teammate@example.com
    """
    other_home = _other_home(user_home, typed_user)
    current_root(home)
    with progress_bar() as show:
        reports = open_and_sync(home, other_home, partial(show, "Importing"))
        checkout = find_checkout(home, os.getcwd())
        with open_warehouse(None, home, update=False) as warehouse:
            root = checkout.root if checkout else None
            tied, unsearched = tie_by_evidence(warehouse, root, partial(show, "Finding projects"))
    found = [report for report in reports if report.is_found or report.problems]
    output.print_rows(reports, as_json, map(_summary, found))
    if not (found or as_json):
        note(f"No agent history found; looked in {', '.join(r.location for r in reports)}")
    for line in describe_tied(tied):
        (note if as_json else click.echo)(line)
    for notice in filter(None, (*(report.notice for report in found), *unsearched)):
        note(notice)
    if other_home and (unnamed := sum(report.sessions_without_user for report in found)):
        note(
            f"That home's git config names no user for {count(unnamed, 'session')}."
            " To name one, run this again with --user ADDRESS."
        )
    with open_warehouse(None, home, update=False) as warehouse:
        for line in archive_notes(warehouse):
            note(line)
    problems = [problem for report in found for problem in report.problems]
    for problem in problems[1:_PROBLEMS_SHOWN]:
        note(problem)
    if problems:
        raise AgentlogError(f"{count(len(problems), 'source')} could not be read: {problems[0]}")


def _other_home(folder: Path | None, typed_user: str | None) -> OtherHome | None:
    if not folder:
        if typed_user is not None:
            raise click.UsageError("--user says whose home --from reads; give --from too")
        return None
    from agentlog_hooks.capture.other_home import OtherHome
    from agentlog_writer.home.users import User

    user = User.parse(typed_user or "")
    if typed_user is not None and not user:
        raise click.UsageError(f"--user takes an address or 'Name <address>', not {typed_user!r}")
    return OtherHome(folder, user)


def _summary(report: AgentReport) -> str:
    added = f"{report.updated_sessions:,} updated, {count(report.records, 'new record')}"
    facts = [count(report.sessions, "session"), added if report.records else "nothing new"]
    if report.damaged_lines:
        facts.append(f"{count(report.damaged_lines, 'damaged line')} skipped")
    if report.unknown_records:
        facts.append(count(report.unknown_records, "unknown record"))
    return f"{report.agent}: {', '.join(facts)}"
