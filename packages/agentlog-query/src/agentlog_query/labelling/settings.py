"""Choosing the model: by a flag, else the environment, else the global config."""

from __future__ import annotations

import os
import re
from typing import Any
from urllib.parse import SplitResult, urlsplit

from agentlog_query.errors import QueryError
from agentlog_query.labelling.claude import ClaudeCode
from agentlog_query.labelling.endpoint import Endpoint
from agentlog_query.labelling.model import KEY_VARIABLE, Limits, Model
from agentlog_writer.errors import AgentlogError, ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config

CLAUDE = "claude"
DEFAULT_MODEL = "claude-haiku-4-5"
_CLAUDE_LIMITS = Limits(batch_chars=60_000)
# Local servers often have a context of 4,096 tokens, and Ollama cuts a longer request silently.
_ENDPOINT_LIMITS = Limits(batch_chars=7_000)
_MOST = {"batch_chars": 1_000_000, "parallel": 32, "timeout_seconds": 86_400}
_COMPLETIONS = "/chat/completions"


def choose_model(home: Home, endpoint: str | None = None, name: str | None = None) -> Model:
    """Return the model to label with. Nothing is contacted until it is asked."""
    settings = _checked(home, load_config(home).labels)
    limits = {key: settings[key] for key in Limits._fields if key in settings}
    # Whose mistake a bad value is decides the exit code.
    endpoint_error, name_error = (
        ConfigError if v is None else QueryError for v in (endpoint, name)
    )
    endpoint, name = _chosen("endpoint", endpoint, settings), _chosen("model", name, settings)
    if name is not None and (not re.fullmatch(r"[^\s-].*", name) or name == "rules"):
        raise name_error(f"{name!r} cannot be a model's name; give another with --model")
    if endpoint is None or endpoint == CLAUDE:
        if name in ("haiku", "sonnet", "opus", "default"):
            raise name_error(f"{name!r} changes meaning; give a full id, such as {DEFAULT_MODEL}")
        return ClaudeCode(name or DEFAULT_MODEL, _CLAUDE_LIMITS._replace(**limits))
    url = _completions_url(endpoint, endpoint_error)
    if name is None:
        raise ConfigError("an endpoint needs a model; give --model or set AGENTLOG_LABEL_MODEL")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{KEY_VARIABLE} has characters that no key has; set it again")
    return Endpoint(name, _ENDPOINT_LIMITS._replace(**limits), url, key)


def _chosen(key: str, flag: str | None, settings: dict[str, Any]) -> str | None:
    """An empty flag is kept, and refused: it must not send text to the default instead."""
    unflagged = os.environ.get(f"AGENTLOG_LABEL_{key.upper()}") or settings.get(key)
    value = unflagged if flag is None else flag
    return value and value.strip()


def _checked(home: Home, settings: dict[str, Any]) -> dict[str, Any]:
    """An unknown key is refused, since a mistyped "endpoint" would send text elsewhere."""
    for key, value in settings.items():
        where = f'{home.config}: {key!r:.40} in "labels"'
        if key in ("endpoint", "model"):
            if not isinstance(value, str):
                raise ConfigError(f"{where} is {value!r:.40}; set it to a string")
        elif key not in _MOST:
            raise ConfigError(
                f"{where} is no setting; there are endpoint, model, {', '.join(_MOST)},"
                f" and a key goes in {KEY_VARIABLE}"
            )
        elif type(value) is not int or not 0 < value <= _MOST[key]:
            raise ConfigError(f"{where} is {value!r:.40}; set it to 1 to {_MOST[key]}")
    return settings


def _completions_url(base: str, error: type[AgentlogError]) -> SplitResult:
    if "@" in base.partition("//")[2].partition("/")[0]:
        raise error(f"the endpoint has a user or password in it; put a key in {KEY_VARIABLE}")
    try:
        url = urlsplit(base)
        is_usable = url.scheme in ("http", "https") and url.port != 0
        is_usable = is_usable and bool((url.hostname or "").encode("idna"))
    except ValueError:
        is_usable = False
    if not (is_usable and re.fullmatch(r"[!-~]+", base)):
        shown = base.partition("?")[0]
        raise error(f"the endpoint {shown!r:.80} is not a URL like http://localhost:11434/v1")
    path = url.path.rstrip("/") or "/v1"
    return url._replace(path=path.removesuffix(_COMPLETIONS) + _COMPLETIONS)
