"""The flags that mark figures as lower bounds, in usage, reports and trees alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

# A client recorded only part of some request's counts, such as an early count of its output.
TOKENS_FLAG = "tokens_are_lower_bound"
# The same, or the cost leaves out something that has no price.
COST_FLAG = "cost_is_lower_bound"
FLAGS = (TOKENS_FLAG, COST_FLAG)

_FLAG_OF_COLUMN = {
    "tokens": TOKENS_FLAG,
    "tokens_output": TOKENS_FLAG,
    "subagent_tokens": TOKENS_FLAG,
    "mean_output_tokens": TOKENS_FLAG,
    "estimated_cost": COST_FLAG,
}


def with_bound(text: str, row: Mapping[str, Any], column: str) -> str:
    """Return the text of one of a row's figures, with `+` if the figure is only a lower bound."""
    return f"{text}+" if column in _FLAG_OF_COLUMN and row.get(_FLAG_OF_COLUMN[column]) else text


def footnote(rows: Iterable[Mapping[str, Any]]) -> str:
    """Return why some of these rows' figures are lower bounds, or "" if none is."""
    set_flags = {flag for row in rows for flag in FLAGS if row.get(flag)}
    if TOKENS_FLAG in set_flags:
        return "+ marks a lower bound: the client recorded only part of some token counts."
    return "+ marks a lower bound: `agentlog usage` names what has no price." if set_flags else ""
