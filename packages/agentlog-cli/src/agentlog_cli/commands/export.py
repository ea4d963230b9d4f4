from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from agentlog_cli import output
from agentlog_cli.commit_option import commit_option, within_commits
from agentlog_cli.filter_command import FilterCommand, note_nothing_found, typed_selection
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import complete_session, global_option
from agentlog_cli.render import markdown, text
from agentlog_query.conversation import read_conversation
from agentlog_query.sessions import describe_session, find_session, session_ids, with_subagents
from agentlog_query.sharing import Masker
from agentlog_query.sqlite.export import logged_records
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home

_RENDERERS = {"markdown": markdown.session_lines, "text": text.session_lines}


@click.command("export", cls=FilterCommand)
@click.argument(
    "sessions", nargs=-1, metavar="[SESSION... | FILTER...]", shell_complete=complete_session
)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Export every session that passes the filter, oldest first.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", *_RENDERERS, "html"]),
    default="json",
    help="json, the default, gives the log's own records; html, one self-contained page.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--share",
    is_flag=True,
    help="Mask home folders, user names and addresses, and list them.",
)
@commit_option
@global_option
@click.pass_obj
def command(
    home: Home,
    sessions: tuple[str, ...],
    everything: bool,
    form: str,
    as_json: bool,
    share: bool,
    commits: tuple[str, ...],
    everywhere: bool,
) -> None:
    """Write sessions, with their subagents, to standard output.

    \b
        agentlog export def456ab --format markdown --share
        agentlog export def456ab --format html > session.html
        agentlog export --commit main..HEAD --format markdown
        agentlog export --all --format json > archive.jsonl
        agentlog export branch:fix-login --format text
    """
    if not (sessions or everything or commits):
        raise click.UsageError("give session ids, a filter, --commit or --all")
    root = current_root(home, everywhere)
    selection = typed_selection(root, sessions)
    with open_warehouse(None, home) as warehouse:
        selection = within_commits(warehouse, selection, commits)
        if everything or commits or any(term.field for term in selection.terms()):
            chosen = session_ids(warehouse, selection).rows[::-1]
            if not chosen:
                note_nothing_found(warehouse, selection, "No sessions match.")
        else:
            chosen = [find_session(warehouse, typed, root) for typed in sessions]
        ids = list(dict.fromkeys(each for top in chosen for each in with_subagents(warehouse, top)))
        masker = Masker(warehouse, ids) if share else None
        mask = masker.mask if masker else lambda value: value
        if form == "html" and not as_json:
            from agentlog_cli.render.html.document import document

            sys.stdout.writelines(document(warehouse, ids, mask))
        else:
            output.print_lines(_lines(warehouse, ids, "json" if as_json else form, mask))
    if masker:
        for masked, times in masker.masked.most_common():
            output.note(f"Masked {masked} ({output.count(times, 'time')})")
        if not masker.masked:
            output.note("Found no home folder or e-mail address to mask.")


def _lines(
    warehouse: Warehouse, ids: list[str], form: str, mask: Callable[[Any], Any]
) -> Iterator[str]:
    for index, session_id in enumerate(ids):
        if form == "json":
            for record in map(mask, logged_records(warehouse, session_id)):
                yield output.safe_json(
                    json.dumps(record, ensure_ascii=False, separators=(",", ":"))
                )
        else:
            if index:
                yield ""
            session = mask(describe_session(warehouse, session_id))
            yield from _RENDERERS[form](
                session, map(mask, read_conversation(warehouse, session_id))
            )
