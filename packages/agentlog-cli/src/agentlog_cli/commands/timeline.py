from __future__ import annotations

import click

from agentlog_cli import options, output
from agentlog_cli.output import clock, join_columns, minute, one_line, paint
from agentlog_cli.render.figures import duration
from agentlog_query.history import History
from agentlog_query.reports.timeline import TimelineStep, TimelineTurn
from agentlog_query.selection import Page

_TEXT_WIDTH = 80


@click.command("timeline", cls=options.Command)
@options.limit(0)
@options.as_json
@options.session_id
@options.remote
def command(history: History, session_id: str, limit: int, as_json: bool) -> None:
    """Print a session turn by turn, with how long the model and each call took.

    \b
        agentlog timeline def456ab
    """
    page = Page(history.timeline(session_id), limit)
    # A step has a `kind` of its own, which replaces this one.
    rows = page.map(lambda row: {"kind": "turn", **row._asdict()})
    lines = (_turn(row) if isinstance(row, TimelineTurn) else _step(row) for row in page.rows)
    output.print_page(rows, as_json, lines)


def _turn(turn: TimelineTurn) -> str:
    split = (
        f"model {duration(turn.model_ms)}, tools {duration(turn.tool_ms)},"
        f" idle {duration(turn.idle_ms)}"
    )
    if turn.human_wait_ms:
        split += f", of which {duration(turn.human_wait_ms)} waiting for you"
    wall = duration(turn.ended_at - turn.started_at)
    heading = paint(f"Turn {turn.turn}  {minute(turn.started_at)}  {wall}", bold=True)
    return ("\n" if turn.turn else "") + f"{heading}  ({split})"


def _step(step: TimelineStep) -> str:
    outcome = {"error": "failed", "pending": "unfinished"}.get(step.status or "", "")
    outcome += f": {one_line(step.cause)}" if step.cause else ""
    return join_columns(
        f"  {clock(step.at)}",
        ("" if step.duration_ms is None else duration(step.duration_ms)).rjust(7),
        paint(one_line(step.tool), "cyan") if step.tool else paint(step.kind, "green"),
        one_line(step.text or "", _TEXT_WIDTH),
        paint(f"[{outcome}]", "red") if outcome else "",
        one_line(f"→ {' '.join(step.children)}") if step.children else "",
    )
