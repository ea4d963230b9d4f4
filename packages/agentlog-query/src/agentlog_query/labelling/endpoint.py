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
import threading
from contextlib import closing
from typing import Any, NamedTuple, Optional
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
    is_spent,
    is_too_long,
    outcome_of,
)
from agentlog_query.labelling.protocol import Question

_RETRIES = 4
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_CONNECT_SECONDS = 15
_RESPONSE_BYTES = 10_000_000
# Room for a model that reasons first, and an end to one that loops.
_ANSWER_TOKENS = 8192
# Not every server or model takes these. One that an error names is left out from then on.
_OPTIONAL = {
    "response_format": r"response.format|schema|grammar|structured output",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
}
_HINTS = {
    401: f"set {KEY_VARIABLE}",
    403: f"check {KEY_VARIABLE}",
    404: "check --model and --endpoint",
}


class _Message(msgspec.Struct):
    content: Optional[str] = None


class _Choice(msgspec.Struct):
    message: _Message


class _Usage(msgspec.Struct):
    prompt_tokens: Optional[int] = None
    completion_tokens: Optional[int] = None


class _ChatCompletion(msgspec.Struct):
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
        super().__init__(name, f"at {self._origin}", limits)
        self._url, self._key = url, key
        self._refused: set[str] = set()
        self._cancelled = threading.Event()

    def ask(self, question: Question) -> Completion:
        retries = 0
        while not self._cancelled.is_set():
            body = self._body(question)
            try:
                response = self._post(body)
            except (OSError, http.client.HTTPException) as error:
                if retries == _RETRIES:
                    raise self._unreachable(error) from None
                pause = _backoff(retries)
            else:
                if response.status == 200:
                    return self._completion(response)
                if self._drop_refused_options(body, response):
                    continue
                pause = self._pause_after(response, retries)
            retries += 1
            self._cancelled.wait(pause)
        raise ModelError("stopped", "stopped")

    def cancel(self) -> None:
        self._cancelled.set()

    def _body(self, question: Question) -> dict[str, Any]:
        form = {"name": "labels", "strict": True, "schema": question.schema}
        body = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.records},
            ],
            "response_format": {"type": "json_schema", "json_schema": form},
            "temperature": 0,
            "max_tokens": _ANSWER_TOKENS,
        }
        return {name: value for name, value in body.items() if name not in self._refused}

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
        if outcome_of(status, body) == "failed" and is_too_long(status, body):
            raise TooLongError
        is_seconds = re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after)
        pause = float(retry_after) if is_seconds else _backoff(retries)
        may_pass = (status in (408, 429) or status >= 500) and not is_spent(status, body)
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
            f"{self._origin} answered {status} for {self.name} ({self._complaint(body)}){hint}",
        )

    def _completion(self, response: _Response) -> Completion:
        try:
            completion = msgspec.json.decode(response.body, type=_ChatCompletion)
        except (msgspec.DecodeError, RecursionError):
            raise ModelError(
                "failed",
                f"{self._origin} gave no chat completion ({self._complaint(response.body)});"
                " --endpoint is the base URL of an OpenAI-compatible API",
            ) from None
        text = "".join(choice.message.content or "" for choice in completion.choices[:1])
        usage = completion.usage or _Usage()
        return Completion(text, usage.prompt_tokens or 0, usage.completion_tokens or 0)

    def _complaint(self, body: str) -> str:
        """Servers wrap their message in different ways, and some quote the key in it."""
        body = body.replace(self._key, "[key]") if self._key else body
        found = re.search(r'"(?:message|error|detail)"\s*:\s*"((?:[^"\\]|\\.)*)', body)
        return (found[1].replace('\\"', '"') if found else body).strip()[:ERROR_CHARS]

    def _unreachable(self, error: Exception) -> ModelError:
        hint = "its certificate and scheme" if isinstance(error, ssl.SSLError) else "that it is up"
        reason = getattr(error, "strerror", None) or "the connection broke off or timed out"
        return ModelError("unreachable", f"cannot reach {self._origin} ({reason}); check {hint}")


def _backoff(retries: int) -> float:
    return _FIRST_PAUSE_SECONDS * 2.0**retries * random.uniform(0.75, 1.25)
