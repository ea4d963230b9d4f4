from __future__ import annotations

from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.render.text import session_lines
from agentlog_query.conversation import ConversationEntry
from agentlog_query.history import History


@click.command("show", cls=options.Command)
@options.as_json
@options.session_id
def command(history: History, session_id: str, as_json: bool) -> None:
    """Print one session in full: prompts, replies, reasoning and tool calls.

    \b
        agentlog show def456ab
    """
    entries = history.conversation(session_id)
    if as_json:
        output.print_json(map(_row, entries))
    else:
        output.print_lines(session_lines(history.session(session_id), entries))


def _row(entry: ConversationEntry) -> dict[str, Any]:
    row: dict[str, Any] = output.as_json(entry)
    if entry.call:
        row["call"]["input"] = entry.call.input
        del row["call"]["input_json"]
    return row
