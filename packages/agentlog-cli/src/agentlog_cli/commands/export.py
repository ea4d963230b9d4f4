from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_history
from agentlog_cli.render import markdown, text
from agentlog_query.selection import Selection
from agentlog_writer.home import Home

_RENDERERS = {"markdown": markdown.session_lines, "text": text.session_lines}


@click.command("export", cls=options.Command)
@click.argument(
    "terms", nargs=-1, metavar="[SESSION... | FILTER...]", shell_complete=options.complete_session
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
    type=click.Choice(["json", *_RENDERERS, "html", "agent-trace"]),
    default="json",
    help="json, the default, gives the log's own records; html, one self-contained page;"
    " agent-trace, who wrote which lines.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--share",
    is_flag=True,
    help="Mask home folders, user names and addresses, and list them.",
)
@options.commits
@options.everywhere
@options.remote
def command(
    home: Home,
    remote: str | None,
    selection: Selection,
    terms: tuple[str, ...],
    everything: bool,
    form: str,
    as_json: bool,
    share: bool,
) -> None:
    """Write sessions, with their subagents, to standard output.

    \b
        agentlog export def456ab --format markdown --share
        agentlog export def456ab --format html > session.html
        agentlog export --commit main..HEAD --format markdown
        agentlog export --commit main..HEAD --format agent-trace
        agentlog export --all --format json > archive.jsonl
        agentlog export branch:fix-login --format text
    """
    if not (terms or everything or selection.commits):
        raise click.UsageError("give session ids, a filter, --commit or --all")
    form = "json" if as_json else form
    # An id may name a session of any repository.
    with open_history(home, None, remote) as history:
        if everything or selection.commits or any(term.field for term in selection.terms()):
            chosen = history.session_ids(selection).rows[::-1]
            if not chosen:
                output.note_nothing_found(history, selection, "No sessions match.")
        else:
            chosen = [history.find_session(typed, selection.root) for typed in terms]
        if form == "agent-trace":
            tops = set(map(history.top_session, chosen))
            output.print_json(history.agent_trace(selection, tops) if tops else ())
            return
        ids = list(dict.fromkeys(each for top in chosen for each in history.with_subagents(top)))
        masker = history.masker(ids) if share else None
        mask: Callable[[Any], Any] = masker.mask if masker else lambda value: value
        if form == "html":
            from agentlog_cli.render.html.document import document

            sys.stdout.writelines(document(history, ids, mask))
        elif form == "json":
            for each in ids:
                output.print_lines(map(output.compact_json, map(mask, history.records(each))))
                if not share:
                    output.print_lines(map(output.compact_json, history.labels_record(each)))
        else:
            for each in ids:
                if each != ids[0]:
                    output.print_lines([""])
                session, entries = history.session(each), history.conversation(each)
                output.print_lines(_RENDERERS[form](mask(session), map(mask, entries)))
    if masker:
        for masked, times in masker.masked.most_common():
            output.note(f"Masked {masked} ({output.count(times, 'time')})")
        if not masker.masked:
            output.note("Found no home folder or e-mail address to mask.")
