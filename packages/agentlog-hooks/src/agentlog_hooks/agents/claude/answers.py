"""The user's words that Claude Code records only inside a tool's result."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from agentlog_format import ToolCall
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.claude.wire import ResultDetail, UserLine

# The client's wording is one line, so nothing that a tool printed can come before the words.
_REFUSAL_WITH_WORDS = re.compile(
    r"(?:The user doesn't want to |Permission for this tool use was denied)[^\n]*?"
    r"(?:[Tt]he user said:|following reason for the rejection:)"
)
_ADVICE_TO_MODEL = "\n\nNote: The user's next message may contain a correction"
# What the client says for a user who leaves a dialog of questions early. It lists the answers.
_LEFT_QUESTIONS = ("The user wants to clarify these", "The user has indicated they have provided")
_LISTED_ANSWER = re.compile(
    r'^  (?:Answer|User notes): (.*?)(?=\n- "|\n  User notes: |\Z)', re.M | re.S
)
_NO_OPTION_CHOSEN = "(notes only)"
_END_OF_ANSWERS = re.compile(r"\. (?:You can now continue with|Read the answers carefully)[^\n\"]*")


def words_on_refusing(call: ToolCall, line: UserLine) -> str:
    """Return what the user typed on refusing a call or a plan."""
    result = call.result or ""
    if isinstance(line.user_feedback, str):
        words = line.user_feedback
    elif opening := _REFUSAL_WITH_WORDS.match(result):
        words = result[opening.end() :].partition(_ADVICE_TO_MODEL)[0]
    else:
        return ""
    words = words.strip()
    if words.startswith(_LEFT_QUESTIONS):
        return _one_per_line(_LISTED_ANSWER.findall(words))
    return words


def answers_to(call: ToolCall, detail: ResultDetail | None) -> str:
    """Return what the user chose or typed, a line for each answer. The call has the questions."""
    if not (detail and isinstance(detail.answers, dict)):
        return _one_per_line(list(_answers_in_text(call)))
    annotations = detail.annotations if isinstance(detail.annotations, dict) else {}
    texts = []
    for question in {**detail.answers, **annotations}:
        answer = detail.answers.get(question)
        answer = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        notes = field_of(annotations.get(question), "notes")
        # Some releases repeat a typed answer as its note.
        is_repeat = str(notes).strip() == str(answer).strip()
        texts += [answer] if is_repeat else [answer, notes]
    return _one_per_line([*texts, detail.response])


def _answers_in_text(call: ToolCall) -> Iterator[str]:
    """The result reads `"question"="answer", ...` with no escapes, so split it at the questions."""
    asked = (call.input or {}).get("questions")
    objects = [each for each in asked if isinstance(each, dict)] if type(asked) is list else []
    if questions := [each.get("question") for each in objects]:
        headings = "|".join(f'(?:, )?"{re.escape(str(question))}"=' for question in questions)
        listed = _END_OF_ANSWERS.split(call.result or "")[0]
        for answer in re.split(headings, listed)[1:]:
            if answer.startswith('"'):
                yield answer[1:].rpartition('"')[0]


def _one_per_line(texts: list[Any]) -> str:
    kept = (text.strip() for text in texts if isinstance(text, str) and text != _NO_OPTION_CHOSEN)
    return "\n".join(filter(None, kept))
