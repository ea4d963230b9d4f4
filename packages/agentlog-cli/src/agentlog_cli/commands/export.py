from __future__ import annotations

from collections.abc import Iterator

import click

from agentlog_cli import output
from agentlog_cli.filter_command import FilterCommand, note_nothing_found, typed_selection
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import complete_session, global_option
from agentlog_cli.render import markdown, text
from agentlog_query.conversation import read_conversation
from agentlog_query.export import raw_lines
from agentlog_query.sessions import describe_session, find_session, session_ids, with_subagents
from agentlog_query.warehouse import Warehouse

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
    type=click.Choice(["json", *_RENDERERS]),
    default="json",
    show_default=True,
    help="json gives the log's own records.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@global_option
def command(
    sessions: tuple[str, ...], everything: bool, form: str, as_json: bool, everywhere: bool
) -> None:
    """Write sessions, with their subagents, to standard output.

    \b
        agentlog export def456ab --format markdown
        agentlog export --all --format json > archive.jsonl
        agentlog export branch:fix-login --format text
    """
    if not (sessions or everything):
        raise click.UsageError("give session ids, a filter or --all")
    root = current_root(everywhere)
    selection = typed_selection(root, sessions)
    with open_warehouse(None) as warehouse:
        if everything or any(term.field for term in selection.terms()):
            chosen = session_ids(warehouse, selection).rows[::-1]
            if not chosen:
                note_nothing_found(warehouse, selection, "No sessions match.")
        else:
            chosen = [find_session(warehouse, typed, root) for typed in sessions]
        ids = dict.fromkeys(each for top in chosen for each in with_subagents(warehouse, top))
        output.print_lines(_lines(warehouse, list(ids), "json" if as_json else form))


def _lines(warehouse: Warehouse, ids: list[str], form: str) -> Iterator[str]:
    for index, session_id in enumerate(ids):
        if form == "json":
            yield from (
                output.safe_json(line[:-1].decode()) for line in raw_lines(warehouse, session_id)
            )
        else:
            if index:
                yield ""
            session = describe_session(warehouse, session_id)
            yield from _RENDERERS[form](session, read_conversation(warehouse, session_id))
