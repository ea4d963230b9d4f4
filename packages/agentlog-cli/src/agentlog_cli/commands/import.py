from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.removal import finish_removal
from agentlog_cli.output import count, note, one_line
from agentlog_cli.progress import progress_bar
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.users import User

if TYPE_CHECKING:
    from agentlog_query.receiving.importing import Imported

_IDS_SHOWN = 3


@click.command("import", cls=options.Command)
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    type=click.Path(exists=True, allow_dash=True, path_type=Path),
)
@click.option(
    "--user", "address", metavar="ADDRESS", help="Whose sessions they are, where they do not say."
)
@click.option(
    "--mine",
    is_flag=True,
    help="It is your own backup: let it add to sessions that are here, and remove those that"
    " you removed there.",
)
@options.as_json
def command(
    home: Home, paths: tuple[Path, ...], address: str | None, mine: bool, as_json: bool
) -> None:
    """Add the sessions and model labels of an export archive, or of a copied .agentlog folder.

    \b
        agentlog import archive.jsonl
        agentlog import /mnt/old-laptop/home/me/.agentlog
        agentlog import theirs.jsonl.gz --user teammate@example.com

    A PATH of - reads standard input. Importing again adds only what is new.
    """
    from agentlog_query.receiving.importing import Importer

    user = None if address is None else User.parse(address)
    if address is not None and not user:
        raise click.UsageError(f"--user takes an address such as you@example.com, not {address!r}")
    current_root(home)
    failures = []
    with open_warehouse(None, home, update=False) as warehouse:
        for path in paths:
            name = "standard input" if str(path) == "-" else str(path)
            with progress_bar() as show:
                progress = partial(show, "Importing")
                warehouse.refresh()
                importer = Importer(warehouse, name, user, is_vouched=mine, progress=progress)
                try:
                    if str(path) == "-":
                        importer.import_archive(sys.stdin.buffer)
                    elif path.is_dir():
                        importer.import_folder(path)
                    else:
                        importer.import_file(path)
                except AgentlogError as error:
                    failures.append(str(error))
                    if not importer.report.sessions:
                        continue
            report = importer.report
            output.print_rows([vars(report)], as_json, [one_line(_summary(report))])
            for line in _advice(report, is_user_given=bool(user)):
                note(line)
        finish_removal(warehouse) if mine else warehouse.refresh()
    for failure in failures[:-1]:
        note(f"agentlog: {failure}")
    if failures:
        raise AgentlogError(failures[-1])


def _summary(report: Imported) -> str:
    facts = [count(report.sessions, "session")]
    changes = {"new": report.new_sessions, "updated": report.updated_sessions}
    facts += [f"{number:,} {what}" for what, number in changes.items() if number]
    if report.labels:
        facts.append(count(report.labels, "new model label"))
    if len(facts) == 1:
        facts.append("nothing new")
    if report.removed_sessions:
        facts.append(f"{report.removed_sessions:,} left out as pruned or forgotten")
    if report.damaged_lines:
        facts.append(f"{count(report.damaged_lines, 'damaged line')} skipped")
    return f"{report.path}: {', '.join(facts)}"


def _advice(report: Imported, *, is_user_given: bool) -> Iterator[str]:
    if report.other_owner and not is_user_given:
        yield (
            f"It is the folder of {', '.join(report.other_owner[:_IDS_SHOWN])}, so only sessions"
            " and labels were taken. If that is you, import it again with --mine."
        )
    if report.sessions_without_user:
        yield (
            f"Counted as yours: {count(report.sessions_without_user, 'session')} with no user."
            " If someone else ran them, import again with --user ADDRESS."
        )
    if report.not_completed and not report.other_owner:
        yield (
            f"It has more than this machine logged of {_sessions(report.not_completed)}."
            " If it is your own backup, --mine adds the rest."
        )
    if report.not_removed:
        yield (
            f"Pruned or forgotten there, but still here: {_sessions(report.not_removed)}."
            " If it is your own backup, --mine removes them here too."
        )
    if report.withheld_records:
        yield (
            f"This machine's config left out text of {count(report.withheld_records, 'record')},"
            " such as tool output. To keep that, change the config and import again."
        )
    if report.other_config:
        yield f"Settings are not imported. To use them, copy {report.other_config} yourself."
    if report.needs_redact:
        yield "It knows secrets that are new here; `agentlog redact --global` looks for them."
    for path in report.unread_files:
        is_archive = path.endswith(".jsonl")
        way = f"run `agentlog import {shlex.quote(path)}`" if is_archive else "it is damaged"
        yield f"{path} was not read; {way}."


def _sessions(ids: list[str]) -> str:
    more = ", ..." if len(ids) > _IDS_SHOWN else ""
    return f"{count(len(ids), 'session')} ({', '.join(ids[:_IDS_SHOWN])}{more})"
