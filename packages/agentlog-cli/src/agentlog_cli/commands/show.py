from __future__ import annotations

from typing import Any

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import json_option, session_argument
from agentlog_cli.render.text import session_lines
from agentlog_query.conversation import Entry, read_conversation
from agentlog_query.sessions import describe_session, find_session
from agentlog_writer.home import Home


@click.command("show")
@session_argument
@json_option
@click.pass_obj
def command(home: Home, session_id: str, as_json: bool) -> None:
    """Print one session in full: prompts, replies, reasoning and tool calls.

    \b
        agentlog show def456ab
    """
    root = current_root(home)
    with open_warehouse(None, home) as warehouse:
        session_id = find_session(warehouse, session_id, root)
        entries = read_conversation(warehouse, session_id)
        if as_json:
            output.print_json(map(_row, entries))
        else:
            output.print_lines(session_lines(describe_session(warehouse, session_id), entries))


def _row(entry: Entry) -> dict[str, Any]:
    row: dict[str, Any] = output.as_json(entry)
    if entry.call:
        row["call"]["input"] = entry.call.input
        del row["call"]["input_json"]
    return row
