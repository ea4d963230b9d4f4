"""Lengths of time, counts and money, formatted for reading."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agentlog_cli.output import minute
from agentlog_query.usage.lower_bounds import FLAGS, with_bound

if TYPE_CHECKING:
    from agentlog_query.usage.totals import UsageTotals

_MODEL_LABELLED = "model_labelled_calls"


def duration(milliseconds: float) -> str:
    """Return `340ms`, `4.2s`, `3m 05s` or `2h 10m`."""
    if milliseconds < 1000:
        return f"{milliseconds:.0f}ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f}s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes}m {seconds:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def rounded(count: float) -> str:
    """Return a count as 999, 1.0k or 12.3M."""
    if count < 1000:
        return str(count)
    for unit in "kMB":
        count /= 1000
        if count < 999.95:
            return f"{count:.1f}{unit}"
    return f"{count / 1000:,.1f}T"


def money(dollars: float | None) -> str:
    """Return `$1,234.50`, `<$0.01` or, for None, `unpriced`."""
    if dollars is None:
        return "unpriced"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def cost_text(usage: UsageTotals) -> str:
    """Return a cost, with `+` if it is a lower bound."""
    if usage.cost is not None and usage.cost_is_lower_bound:
        # Not `money`, whose `<$0.01` would be an upper bound.
        return f"${usage.cost:,.2f}+"
    return money(usage.cost)


def tokens_text(usage: UsageTotals, column: str = "tokens", is_rounded: bool = True) -> str:
    """Return all tokens, or those of one column, with `+` if they are a lower bound."""
    count = getattr(usage, column)
    return with_bound(rounded(count) if is_rounded else f"{count:,}", usage.as_row(), column)


def line_ranges(numbers: Sequence[int]) -> str:
    """Return, for example, `3-5, 9` for numbers in order."""
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        spans = [(numbers[0], numbers[-1])]
    else:
        known = set(numbers)
        firsts = (number for number in numbers if number - 1 not in known)
        spans = list(zip(firsts, (number for number in numbers if number + 1 not in known)))
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def shown_columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return a report's columns for a table, which has short ids and `+` in place of the rest."""
    hidden = ["session", "call", *FLAGS]
    if not any(row.get(_MODEL_LABELLED) for row in rows):
        hidden.append(_MODEL_LABELLED)
    return [column for column in rows[0] if column not in hidden]


def figure_text(row: Mapping[str, Any], column: str) -> str:
    """Return a number in a report's row as text. The column's name tells its unit."""
    value = row[column]
    if column == "at" or column.endswith("_at"):
        return minute(int(value))
    if column.endswith("_ms"):
        return duration(value)
    return with_bound(f"${value:,.2f}" if column == "estimated_cost" else f"{value:,}", row, column)
