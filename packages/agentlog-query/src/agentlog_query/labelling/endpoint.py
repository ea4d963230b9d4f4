"""Asking a server that speaks OpenAI's chat completions, as Ollama and llama.cpp do.

`http.client` follows no redirect and reads no proxy variable, so text and key reach only the
host that the user named.
"""

from __future__ import annotations

import http.client
import random
import re
import socket
import ssl
from contextlib import closing
from typing import Any, NamedTuple, Optional, Union
from urllib.parse import SplitResult

import msgspec

from agentlog_query.labelling.model import (
    ERROR_CHARS,
    KEY_VARIABLE,
    Completion,
    Limits,
    Model,
    ModelError,
    TooLongError,
    TooSlowError,
    is_quota_used_up,
    is_too_long,
    outcome_of,
)
from agentlog_query.labelling.protocol import Question

_RETRIES = 4
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_CONNECT_SECONDS = 15
_RESPONSE_BYTES = 10_000_000
# `max_tokens` stops a model that loops. Some servers count all of it against the context, so it
# starts near the answer's expected length, and gets room for reasoning once an answer is cut off.
_SPARE_TOKENS = 256
_SPARE_TOKENS_FOR_REASONING = 8192
# Not every server or model takes these. One that an error names is left out from then on.
_OPTIONAL = {
    "response_format": r"response.format|schema|grammar|structured output",
    "temperature": r"temperature",
    "max_tokens": r"max_?(?:new_?|completion_?|output_?)?tokens",
}
_HINTS = {
    401: f"set {KEY_VARIABLE}",
    403: f"check {KEY_VARIABLE}",
    404: "check --model and --endpoint",
}
_NUMBER = r"\d{1,9}(?:\.\d+)?"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"({_NUMBER}) ?(ms|s|m(?!illi)|h)"
# Gemini writes `"retryDelay": "12s"` and "retry in 12.3s", OpenAI and Groq "try again in 1m2.5s",
# and Azure "retry after 20 seconds".
_DELAY = rf'(?:"retrydelay"\s*:\s*"|(?:retry|try again) (?:in|after) )((?:{_AMOUNT})+)'


# What servers send back. They agree on little beyond the basics.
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
            return "the answer was cut off at the token limit (finish_reason: length)"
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


class _Response(NamedTuple):
    status: int
    body: str
    retry_after: str = ""


class Endpoint(Model):
    """`url` is that of the chat completions themselves."""

    def __init__(self, name: str, limits: Limits, url: SplitResult, key: str) -> None:
        self._origin = f"{url.scheme}://{url.netloc}"
        super().__init__(name, f"at {self._origin}", limits, key)
        self._url = url
        self._refused: set[str] = set()
        self._spare_tokens = _SPARE_TOKENS

    def ask(self, question: Question) -> Completion:
        retries = 0
        left_out: set[str] = set()
        while not self._cancelled.is_set():
            body = self._body(question, left_out | self._refused)
            try:
                response = self._post(body)
            except (OSError, http.client.HTTPException) as error:
                if retries == _RETRIES:
                    raise self._unreachable(error) from None
                pause = _backoff(retries)
            else:
                if response.status == 200:
                    self._refused |= left_out
                    return self._completion(response)
                if self._drop_refused_options(body, response):
                    continue
                if is_too_long(response.status, response.body):
                    if "max_tokens" not in body:
                        raise TooLongError(self._error_text(response.body))
                    # The batch may fit if the server chooses the answer's limit itself.
                    left_out.add("max_tokens")
                    continue
                pause = self._pause_after(response, retries)
            retries += 1
            self._cancelled.wait(pause)
        raise ModelError("stopped", "stopped")

    def _body(self, question: Question, left_out: set[str]) -> dict[str, Any]:
        form = {"name": "labels", "strict": True, "schema": question.schema}
        body = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.records},
            ],
            "response_format": {"type": "json_schema", "json_schema": form},
            "temperature": 0,
            "max_tokens": 2 * question.answer_tokens + self._spare_tokens,
        }
        return {name: value for name, value in body.items() if name not in left_out}

    def _post(self, body: dict[str, Any]) -> _Response:
        url = self._url
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Content-Type": "application/json", "User-Agent": "agentlog"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        with closing(kind(url.netloc, timeout=_CONNECT_SECONDS)) as connection:
            try:
                connection.connect()
            except OSError as error:
                raise self._unreachable(error) from None
            connection.sock.settimeout(self.limits.timeout_seconds)
            target = f"{url.path}?{url.query}" if url.query else url.path
            try:
                connection.request("POST", target, msgspec.json.encode(body), headers)
                response = connection.getresponse()
                content = response.read(_RESPONSE_BYTES)
            except socket.timeout:
                raise TooSlowError from None
            if response.length and len(content) < _RESPONSE_BYTES:
                raise http.client.IncompleteRead(content)
        retry_after = response.getheader("Retry-After", "")
        return _Response(response.status, content.decode(errors="replace"), retry_after)

    def _drop_refused_options(self, body: dict[str, Any], response: _Response) -> bool:
        if response.status not in (400, 422, 500, 501):
            return False
        named = {name for name, words in _OPTIONAL.items() if re.search(words, response.body, re.I)}
        self._refused |= named
        return not named.isdisjoint(body)

    def _pause_after(self, response: _Response, retries: int) -> float:
        """Return the seconds to wait before trying again, or raise if that would not help."""
        status, body, retry_after = response
        asked_for = retry_delay(retry_after, body)
        pause = _backoff(retries) if asked_for is None else asked_for
        may_pass = (status in (408, 429) or status >= 500) and not is_quota_used_up(status, body)
        if may_pass and retries < _RETRIES and pause <= _LONGEST_PAUSE_SECONDS:
            return pause
        if 300 <= status < 400:
            raise ModelError(
                "failed",
                f"{self._origin} redirects ({status}), which is never followed;"
                " give the final URL as --endpoint",
            )
        hint = f"; {_HINTS[status]}" if status in _HINTS else ""
        raise ModelError(
            outcome_of(status, body),
            f"{self._origin} answered {status} for {self.name} ({self._error_text(body)}){hint}",
        )

    def _completion(self, response: _Response) -> Completion:
        try:
            chat = msgspec.json.decode(response.body, type=_Chat)
        except (msgspec.DecodeError, RecursionError):
            raise ModelError(
                "failed",
                f"{self._origin} gave no chat completion ({self._error_text(response.body)});"
                " --endpoint is the base URL of an OpenAI-compatible API",
            ) from None
        choice, usage = next(iter(chat.choices), _Choice()), chat.usage or _Usage()
        if choice.finish_reason == "length":
            self._spare_tokens = _SPARE_TOKENS_FOR_REASONING
        tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
        return Completion(choice.text(), *tokens, choice.problem())

    def _error_text(self, body: str) -> str:
        return self.without_key(_error_message(body))[:ERROR_CHARS]

    def _unreachable(self, error: Exception) -> ModelError:
        hint = "its certificate and scheme" if isinstance(error, ssl.SSLError) else "that it is up"
        reason = getattr(error, "strerror", None) or "the connection broke off or timed out"
        return ModelError("unreachable", f"cannot reach {self._origin} ({reason}); check {hint}")


def _backoff(retries: int) -> float:
    return _FIRST_PAUSE_SECONDS * 2.0**retries * random.uniform(0.75, 1.25)


def _error_message(body: str) -> str:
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
