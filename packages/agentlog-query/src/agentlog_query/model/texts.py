"""Text taken from a call or a prompt: to search, to parse, or to show as a title."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from agentlog_format import ToolCall
from agentlog_query.model.rows import CallRow

# Commands are parsed again whenever their session grows. Text past this length is only data.
_COMMAND_CHARS = 100_000
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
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


def call_input(call: CallRow) -> dict[str, Any]:
    """Return a call's input, or nothing if redacting its row in place has broken the JSON."""
    try:
        return _decode_object(call.input_json or "{}")
    except msgspec.DecodeError:
        return {}


def shell_command(call: CallRow) -> str:
    """Return a shell call's command line, which is empty if it was not logged."""
    command = call_input(call).get("command")
    return command[:_COMMAND_CHARS] if isinstance(command, str) else ""


def plan_in_prompt(prompt: str) -> str | None:
    """Return the plan that a prompt hands over from an earlier session."""
    opening = _PLAN_OPENING.match(prompt)
    return prompt[len(opening[0].rstrip("#")) :] if opening else None


def title_from_prompt(prompt: str) -> str:
    opening = prompt[: 20 * _TITLE_CHARS]
    if plan := _PLAN_OPENING.match(opening):
        opening = opening[plan.end() :].strip().partition("\n")[0] or opening
    title = " ".join(opening.split())
    if len(title) <= _TITLE_CHARS:
        return title
    # Cut between words: `export --share` would not recognise half an e-mail address or path.
    cut = re.sub(r"\S*$", "", title[:_TITLE_CHARS]) or title
    return cut[: _TITLE_CHARS - 1].rstrip() + "…"
