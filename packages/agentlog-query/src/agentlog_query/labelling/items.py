"""What each task shows a model of a session. The numbers are characters."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple, Union

from agentlog_query.labelling.excerpts import CallSummary, Exchange, SessionText

STEPS_BEFORE_PROMPT = 12
_STEPS_BEFORE_REPLY = 25
_STEP_CHARS = 140


class Item(NamedTuple):
    """One record to label. Only `shown` is sent."""

    record_id: str
    shown: dict[str, Any]
    # The fields not to store: the rules know them, or the model has nothing to go by.
    unasked: tuple[str, ...] = ()
    # The calls that `shown` numbers from 1.
    step_ids: tuple[str, ...] = ()


class SkipReason(Enum):
    """Why a record cannot be labelled now."""

    NO_OUTPUT = "no_output"
    NO_TEXT = "no_text"
    ACTIVE = "active"


FoundItems = Iterator[Union[Item, SkipReason]]


def shell_items(text: SessionText) -> FoundItems:
    for call in text.calls:
        if call.family != "shell" or not call.subject:
            continue
        lacks_failure = call.has_failed and (call.id, "failure") not in text.rule_labels
        output = text.failed_output.get(call.id) if lacks_failure else None
        if lacks_failure and output is None:
            yield SkipReason.NO_OUTPUT
        asked = {
            "purpose": (call.id, "purpose") not in text.rule_labels,
            "failure": output is not None,
        }
        if any(asked.values()):
            shown: dict[str, Any] = {"command": text.excerpt(call.subject, 1200)}
            if output is not None:
                shown.update(exit_code=call.exit_code, output=text.ending(output, 300))
            yield Item(call.id, shown, tuple(name for name in asked if not asked[name]))


def tool_failure_items(text: SessionText) -> FoundItems:
    for call in text.calls:
        if call.family == "shell" or not call.has_failed or (call.id, "cause") in text.rule_labels:
            continue
        if error := text.failed_output.get(call.id):
            shown = {
                "tool": text.excerpt(call.name, 100),
                "input": text.json_excerpt(text.input_of(call), 400),
                "error": text.excerpt(error, 600),
            }
            yield Item(call.id, shown)
        else:
            yield SkipReason.NO_OUTPUT


def session_items(text: SessionText) -> FoundItems:
    if not (text.is_top and text.exchanges):
        return
    if not (prompts := _prompts(text)):
        yield SkipReason.NO_TEXT
        return
    first, *later = prompts
    spread = [later[0], later[len(later) // 2], later[-1]] if len(later) > 3 else later
    shown = {
        **_header(text),
        "first_prompt": text.excerpt(first, 900),
        "later_prompts": [text.excerpt(prompt, 350) for prompt in spread],
        "last_reply": text.excerpt("".join(_replies(text.exchanges)[-1:]), 400),
    }
    yield Item(text.session_id, _filled(shown))


def outcome_items(text: SessionText) -> FoundItems:
    if not (text.is_top and text.exchanges):
        return
    prompts, last = _prompts(text), text.exchanges[-1]
    if not (prompts and text.is_idle):
        yield SkipReason.ACTIVE if prompts else SkipReason.NO_TEXT
        return
    events = _events(text, last.at, None)
    shown = {
        **_header(text),
        "first_prompt": text.excerpt(prompts[0], 400),
        "last_prompts": [text.excerpt(prompt, 400) for prompt in prompts[1:][-2:]],
        "earlier_reply": text.excerpt("".join(_replies(text.exchanges[:-1])[-1:]), 300),
        "reply_to_last_prompt": text.excerpt(last.reply, 700) or "(none logged)",
        "interrupted": "interrupted" in events,
        "last_error": "error" in events and text.json_excerpt(events["error"], 200),
    }
    yield Item(text.session_id, _filled(shown))


def prompt_items(text: SessionText) -> FoundItems:
    exchanges = text.exchanges if text.is_interactive else []
    nothing = Exchange("", "", 0)
    for earlier, last, this in zip(
        [nothing, nothing, *exchanges], [nothing, *exchanges], exchanges
    ):
        if not this.prompt:
            yield SkipReason.NO_TEXT
            continue
        steps, events = last.calls[-STEPS_BEFORE_PROMPT:], _events(text, last.at, this.at)
        shown = {
            "earlier_prompt": text.excerpt(earlier.prompt, 500),
            "earlier_reply": text.excerpt(earlier.reply, 500),
            "last_prompt": text.excerpt(last.prompt, 900),
            "last_steps": _steps(text, steps),
            "last_reply": text.excerpt(last.reply, 1500),
            "human_interrupted": "interrupted" in events,
            "human_refused_a_step": "tool-rejected" in events,
            "prompt": text.excerpt(this.prompt, 2000),
        }
        yield Item(this.prompt_id, _filled(shown), step_ids=tuple(call.id for call in steps))


def reply_items(text: SessionText) -> FoundItems:
    exchanges = text.exchanges if text.is_interactive else []
    for previous, this in zip(["", *(exchange.reply for exchange in exchanges)], exchanges):
        if not this.reply:
            continue
        if this is exchanges[-1] and not text.is_idle:
            yield SkipReason.ACTIVE
            continue
        shown = {
            "previous_reply": text.excerpt(previous, 600),
            "prompt": text.excerpt(this.prompt, 1200),
            "steps": _steps(text, this.calls[-_STEPS_BEFORE_REPLY:]),
            "reply": text.excerpt(this.reply, 2500),
        }
        yield Item(this.reply_id, _filled(shown))


def _header(text: SessionText) -> dict[str, Any]:
    """With these counts, a session that went on is a new input even if its words repeat."""
    return {
        "started_by": "a human" if text.is_interactive else "a program",
        "prompts": len(text.exchanges),
        "tool_calls": len(text.calls),
    }


def _prompts(text: SessionText) -> list[str]:
    return [exchange.prompt for exchange in text.exchanges if exchange.prompt]


def _replies(exchanges: Sequence[Exchange]) -> list[str]:
    return [exchange.reply for exchange in exchanges if exchange.reply]


def _steps(text: SessionText, calls: Sequence[CallSummary]) -> list[str]:
    return [
        f"{number}. {text.excerpt(call.name, 60)}{' (failed)' if call.has_failed else ''}"
        f" {text.excerpt(call.subject, _STEP_CHARS)}".rstrip()
        for number, call in enumerate(calls, 1)
    ]


def _events(text: SessionText, after: int, until: int | None) -> dict[str, str]:
    """Return the data of the last event of each kind between two times."""
    start = bisect_left(text.events, (after + 1,))
    end = None if until is None else bisect_left(text.events, (until + 1,))
    return {kind: data for _, kind, data in text.events[start:end]}


def _filled(shown: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in shown.items() if value}
