from __future__ import annotations

from itertools import islice
from typing import Any

import click

from agentlog_cli import output
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import json_option, limit_option, session_argument
from agentlog_cli.output import minute, one_line, paint
from agentlog_cli.render.figures import duration
from agentlog_query.filters.dates import local_time
from agentlog_query.reports.timeline import Step, Turn, read_timeline
from agentlog_query.sessions import find_session
from agentlog_writer.home import Home

_TEXT_WIDTH = 80


@click.command("timeline")
@session_argument
@limit_option(0)
@json_option
@click.pass_obj
def command(home: Home, session_id: str, limit: int, as_json: bool) -> None:
    """Print a session turn by turn, with how long the model and each call took.

    \b
        agentlog timeline def456ab
    """
    root = current_root(home)
    with open_warehouse(None, home) as warehouse:
        rows = read_timeline(warehouse, find_session(warehouse, session_id, root))
        shown = islice(rows, limit or None)
        if as_json:
            output.print_json(map(_row, shown))
        else:
            output.print_lines(_turn(row) if isinstance(row, Turn) else _step(row) for row in shown)
        output.note_left_out(next(rows, None) is not None, limit)


def _row(row: Turn | Step) -> dict[str, Any]:
    return {"kind": "turn", **output.as_json(row)}


def _turn(turn: Turn) -> str:
    split = (
        f"model {duration(turn.model_ms)}, tools {duration(turn.tool_ms)},"
        f" idle {duration(turn.idle_ms)}"
    )
    if turn.human_wait_ms:
        split += f", of which {duration(turn.human_wait_ms)} waiting for you"
    wall = duration(turn.ended_at - turn.started_at)
    heading = paint(f"Turn {turn.turn}  {minute(turn.started_at)}  {wall}", bold=True)
    return ("\n" if turn.turn else "") + f"{heading}  ({split})"


def _step(step: Step) -> str:
    outcome = {"error": "failed", "pending": "unfinished"}.get(step.status or "", "")
    outcome += f": {one_line(step.cause)}" if step.cause else ""
    columns = (
        local_time(step.at).strftime("  %H:%M:%S"),
        ("" if step.duration_ms is None else duration(step.duration_ms)).rjust(7),
        paint(one_line(step.tool), "cyan") if step.tool else paint(step.kind, "green"),
        one_line(step.text or "", _TEXT_WIDTH),
        paint(f"[{outcome}]", "red") if outcome else "",
        one_line(f"→ {' '.join(step.children)}") if step.children else "",
    )
    return "  ".join(filter(None, columns))
