"""Usage as a table: exact figures in a pipe; rounded ones, with bars, in a terminal."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

from agentlog_cli.output import one_line, paint
from agentlog_cli.render.figures import money, rounded, with_bound
from agentlog_query.usage.totals import UsageReport, UsageTotals

_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP = "  "
# In a pipe a longer name stays whole, and pushes only its own figures aside.
_MAX_PADDING = 60
_MIN_NAME, _MIN_BAR, _MAX_BAR = 10, 5, 40


def cost_text(usage: UsageTotals) -> str:
    """Return a cost, with `+` if it is a lower bound."""
    if usage.cost is not None and usage.cost_is_lower_bound:
        # Not `money`, whose `<$0.01` would be an upper bound.
        return with_bound(f"${usage.cost:,.2f}", usage.as_row(), "cost")
    return money(usage.cost)


def tokens_text(usage: UsageTotals, column: str = "tokens", is_rounded: bool = True) -> str:
    """Return all tokens, or those of one column, with `+` if they are a lower bound."""
    count = getattr(usage, column)
    return with_bound(rounded(count) if is_rounded else f"{count:,}", usage.as_row(), column)


def usage_lines(report: UsageReport) -> Iterator[str]:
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
    width, bars = max(map(_width, labels)), [""] * len(report.rows)
    if is_terminal:
        room = shutil.get_terminal_size().columns - len(figures[0]) - 2 * len(_GAP)
        width = min(width, max(room - _MIN_BAR, _MIN_NAME))
        bars = _bars(report, min(room - width, _MAX_BAR))
        labels = [_shortened(label, width, keep_end=report.by != "session") for label in labels]
    else:
        width = min(width, _MAX_PADDING)
    heading, *rows, last = (
        label + " " * (width - _width(label)) + _GAP + line for label, line in zip(labels, figures)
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


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)


def _shortened(label: str, width: int, *, keep_end: bool) -> str:
    """Paths and model names differ at their end; a session's id is at the start."""
    if _width(label) > width:
        label = label[-width:] if keep_end else label[:width]
        while _width(label) >= width:
            label = label[1:] if keep_end else label[:-1]
        label = f"…{label}" if keep_end else f"{label}…"
    return label
