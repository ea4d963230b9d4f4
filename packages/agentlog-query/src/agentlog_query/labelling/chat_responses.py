"""Reading what OpenAI-compatible servers send back. They agree on little beyond the basics."""

from __future__ import annotations

import re
from typing import Optional, Union

import msgspec

from agentlog_query.labelling.model import Completion

CUT_OFF = "the answer was cut off at the token limit (finish_reason: length)"

_NUMBER = r"\d{1,9}(?:\.\d+)?"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"({_NUMBER}) ?(ms|s|m(?!illi)|h)"
# Gemini writes `"retryDelay": "12s"` and "retry in 12.3s", OpenAI and Groq "try again in 1m2.5s",
# and Azure "retry after 20 seconds".
_DELAY = rf'(?:"retrydelay"\s*:\s*"|(?:retry|try again) (?:in|after) )((?:{_AMOUNT})+)'


class _Part(msgspec.Struct):
    type: str = "text"
    text: Optional[str] = None


class _Message(msgspec.Struct):
    content: Union[str, list[Union[str, _Part]], None] = None
    refusal: Optional[str] = None


class _Error(msgspec.Struct):
    message: Optional[str] = None


class _Choice(msgspec.Struct):
    # Missing where a content filter withheld it.
    message: Optional[_Message] = None
    finish_reason: Optional[str] = None
    # OpenRouter reports here a failure that came after the status was sent.
    error: Union[str, _Error, None] = None

    def text(self) -> str:
        """Return the answer, without the parts that hold a model's reasoning."""
        content = self.message.content if self.message else None
        if not isinstance(content, list):
            return content or ""
        parts = (_Part(text=part) if isinstance(part, str) else part for part in content)
        return "".join(part.text or "" for part in parts if part.type in ("text", "output_text"))

    def problem(self) -> str | None:
        """Return the server's reason for an incomplete answer, if it gives one."""
        if self.finish_reason == "length":
            return CUT_OFF
        if self.message and self.message.refusal:
            return f"the model refused: {self.message.refusal}"
        if self.error:
            return self.error if isinstance(self.error, str) else self.error.message
        if self.finish_reason and re.search("(?i)filter|safety|error", self.finish_reason):
            return f"the server ended the answer (finish_reason: {self.finish_reason})"
        return None


class _Usage(msgspec.Struct):
    prompt_tokens: Optional[int] = None
    completion_tokens: Optional[int] = None


class _Chat(msgspec.Struct):
    choices: list[_Choice]
    usage: Optional[_Usage] = None


def read_chat(body: str) -> Completion:
    chat = msgspec.json.decode(body, type=_Chat)
    choice, usage = next(iter(chat.choices), _Choice()), chat.usage or _Usage()
    tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
    return Completion(choice.text(), *tokens, choice.problem())


def error_message(body: str) -> str:
    """Return the message in an error's body, however the server wraps it."""
    found = re.search(r'"(?:message|error|detail)"\s*:\s*("(?:[^"\\]|\\.)*")', body)
    try:
        return " ".join((msgspec.json.decode(found[1], type=str) if found else body).split())
    except msgspec.DecodeError:
        return body.strip()


def retry_delay(retry_after: str, body: str) -> float | None:
    """Return the seconds that a server asks for, in its Retry-After header or else in the body."""
    if re.fullmatch(_NUMBER, retry_after):
        return float(retry_after)
    delays = (
        sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_AMOUNT, found[1]))
        for found in re.finditer(_DELAY, body.lower())
    )
    # Gemini rounds `retryDelay` down, and has the exact figure in its message.
    return max(delays, default=None)
