from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

import click

from agentlog_cli import options, output
from agentlog_cli.output import one_line, paint
from agentlog_cli.render.figures import cost_text, tokens_text
from agentlog_cli.render.widths import output_width, shortened, text_width
from agentlog_query.history import History
from agentlog_query.selection import Selection
from agentlog_query.usage.totals import GROUPS, UsageReport, UsageTotals

_NOTHING = "No requests match."
_EMPTY = "No usage yet. `agentlog init` records new sessions; `agentlog sync` imports old ones."
_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP = "  "
# In a pipe a longer name stays whole, and pushes only its own figures aside.
_MAX_PADDING = 60
_MIN_NAME, _MIN_BAR, _MAX_BAR = 10, 5, 40


@click.command("usage", cls=options.Command)
@options.terms
@click.option(
    "--by",
    type=click.Choice(GROUPS, case_sensitive=False),
    default="day",
    show_default=True,
    help="What each row covers.",
)
@options.commits
@options.everywhere
@options.limit(0)
@options.as_json
@options.remote
def command(history: History, selection: Selection, by: str, limit: int, as_json: bool) -> None:
    """Show tokens and their estimated cost, subagents included.

    \b
        agentlog usage since:7d
        agentlog usage --by model
        agentlog usage --by user since:30d
        agentlog usage --commit main..HEAD
        agentlog usage --by session --limit 10 --global
    """
    report = history.usage(by, selection, limit)
    if not report.rows:
        output.note_nothing_found(
            history, selection, _NOTHING if selection.query or selection.commits else _EMPTY
        )
    elif as_json:
        output.print_json(report.json_rows())
        if report.total.cost_is_lower_bound:
            output.note(report.total.caveat())
    else:
        output.print_lines(_lines(report))
    if report.left_out:
        kept = "latest" if report.is_by_period else "most expensive"
        output.note(f"Only the {limit} {kept} are shown; --limit 0 shows all.")


def _lines(report: UsageReport) -> Iterator[str]:
    """Yield a table: exact figures in a pipe; rounded ones, with bars, in a terminal."""
    is_terminal = sys.stdout.isatty()
    usages = [*report.rows.values(), report.total]
    labels = [one_line(report.label(group)) for group in report.rows]
    labels = [report.by, *labels, "all rows" if report.left_out else "total"]
    # A terminal needs the room, and most agents report no reasoning or no cache writes.
    columns = [
        name for name, count in report.total.token_counts.items() if count or not is_terminal
    ]
    headings = [*(name.removeprefix("tokens_").replace("_", " ") for name in columns), "est. cost"]
    figures = _aligned([headings, *(_figures(usage, columns, is_terminal) for usage in usages)])
    width, bars = max(map(text_width, labels)), [""] * len(report.rows)
    if is_terminal:
        room = output_width() - len(figures[0]) - 2 * len(_GAP)
        width = min(width, max(room - _MIN_BAR, _MIN_NAME))
        bars = _bars(report, min(room - width, _MAX_BAR))
        # Paths and model names differ at their end; a session's id or a name is at the start.
        labels = [
            shortened(label, width, keep_end=report.by not in ("session", "user"))
            for label in labels
        ]
    else:
        width = min(width, _MAX_PADDING)
    heading, *rows, last = (
        label + " " * (width - text_width(label)) + _GAP + line
        for label, line in zip(labels, figures)
    )
    yield paint(heading, bold=True)
    for row, bar in zip(rows, bars):
        yield row + _GAP + paint(bar, "cyan") if bar else row
    yield paint(last, bold=True)
    yield paint(one_line(report.total.caveat()), dim=not report.total.cost_is_lower_bound)


def _figures(usage: UsageTotals, columns: Sequence[str], is_rounded: bool) -> list[str]:
    return [*(tokens_text(usage, column, is_rounded) for column in columns), cost_text(usage)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [_GAP.join(map(str.rjust, row, widths)) for row in rows]


def _bars(report: UsageReport, width: int) -> list[str]:
    """Bars show cost, or tokens if nothing has one."""
    values = [(row.cost or 0) if report.total.cost else row.tokens for row in report.rows.values()]
    scale = 8 * max(width, 0) / (max(values) or 1)
    eighths = (max(round(value * scale), value * scale > 0) for value in values)
    return ["█" * (length // 8) + _EIGHTHS[length % 8].strip() for length in eighths]
