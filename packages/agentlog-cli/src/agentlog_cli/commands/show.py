from __future__ import annotations

import re
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.render.text import session_lines
from agentlog_query.conversation import ConversationEntry
from agentlog_query.history import History

_MESSAGE_KINDS = ("user", "assistant")


def _parse_turns(
    context: click.Context, parameter: click.Parameter, typed: str | None
) -> tuple[int, int | None] | None:
    """Return the first and last turn of `3`, `3-5` or `3-`. An open end is None."""
    if typed is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:(-|\.\.)([0-9]{1,9})?)?", typed.strip())):
        raise click.BadParameter(f"{typed!r} is not a turn or a range such as 3, 3-5 or 3-")
    first = int(match[1])
    last = int(match[3]) if match[3] else None if match[2] else first
    if last is not None and last < first:
        raise click.BadParameter(f"{typed!r} ends before it starts; write {last}-{first}")
    return first, last


@click.command("show", cls=options.Command)
@click.option("--messages", is_flag=True, help="Only prompts and replies.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the last N turns.")
@click.option(
    "--turns",
    callback=_parse_turns,
    metavar="RANGE",
    help="Only these turns: 3, 3-5 or 3-. They count from 0, as in `timeline`.",
)
@options.as_json
@options.session_id
@options.remote
def command(
    history: History,
    session_id: str,
    messages: bool,
    last: int | None,
    turns: tuple[int, int | None] | None,
    as_json: bool,
) -> None:
    """Print one session, or some of its turns: prompts, replies, reasoning and tool calls.

    \b
        agentlog show def456ab
        agentlog show def456ab --messages --last 3
        agentlog show def456ab --turns 4-6
    """
    if last and turns:
        raise click.UsageError("give --last or --turns, not both")
    total = history.count_turns(session_id)
    first, final = turns or (max(total - last, 0) if last else 0, None)
    if turns and first >= total:
        raise click.ClickException(f"there is no turn {first}: {_describe_turns(total)}")
    wanted = range(first, total if final is None else final + 1) if last or turns else None
    entries = history.conversation(session_id, wanted, _MESSAGE_KINDS if messages else None)
    if as_json:
        output.print_json(map(_row, entries))
    else:
        session, is_partial = history.session(session_id), bool(messages or last or turns)
        output.print_lines(session_lines(session, entries, numbers_turns=is_partial))
    if final is not None and final >= total:
        output.note(f"There is no turn {final}: {_describe_turns(total)}.")


def _describe_turns(total: int) -> str:
    numbers = {0: "", 1: ", numbered 0"}.get(total, f", numbered 0 to {total - 1}")
    return f"the session has {output.count(total, 'turn')}{numbers}"


def _row(entry: ConversationEntry) -> dict[str, Any]:
    row: dict[str, Any] = output.as_json(entry)
    if entry.call:
        row["call"]["input"] = entry.call.input
        del row["call"]["input_json"]
    return row
