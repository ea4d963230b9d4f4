"""Searchable and readable text for records that have none of their own."""

from __future__ import annotations

import re
from typing import Any

from agentlog_format import ToolCall

_TITLE_CHARS = 90
# Every accepted plan opens with these words; its own heading follows.
_PLAN_OPENING = re.compile(r"\s*Implement the following plan:?\s*#*")


def call_text(call: ToolCall) -> str:
    """Return a call's name and input values. As JSON, an escape would run into the next word."""
    texts = [call.tool]
    pending: list[Any] = list(reversed(call.input.values())) if call.input else [call.file]
    while pending:
        value = pending.pop()
        if type(value) is str:
            texts.append(value)
        elif type(value) is dict:
            pending.extend(reversed(value.values()))
        elif type(value) is list:
            pending.extend(reversed(value))
    return "\n".join(texts)


def title_from_prompt(prompt: str) -> str:
    opening = prompt[: 20 * _TITLE_CHARS]
    if plan := _PLAN_OPENING.match(opening):
        opening = opening[plan.end() :].strip().partition("\n")[0] or opening
    title = " ".join(opening.split())
    if len(title) <= _TITLE_CHARS:
        return title
    # Between words: `export --share` would not know half an e-mail address or home folder.
    cut = re.sub(r"\S*$", "", title[:_TITLE_CHARS]) or title
    return cut[: _TITLE_CHARS - 1].rstrip() + "…"
