"""Masking what names a person, in sessions that are to be shared."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from typing import Any, TypeVar

from agentlog_query.conversation import Call
from agentlog_writer.config import load_config
from agentlog_writer.policy import make_redactor

T = TypeVar("T")

_NAME = r"[^\s/\\:\"'`<>|;,()\[\]]{1,64}"
# A Windows name may have a space in it, which shows only if the path goes on.
_HOME = (
    rf"(?<![\w.-])(?:(?:/mnt)?/[a-z])?/(?:home|Users)/{_NAME}"
    rf"|\b[A-Za-z]:[\\/]+Users[\\/]+{_NAME}(?: {_NAME}(?=[\\/]))?"
    # Claude Code names its folders after a project's path.
    r"|(?<=[/\\])(?:[A-Za-z]-)?-(?:home|Users)-\w{1,64}"
)
# Not `git@host:path`, nor a picture such as `icon@2x.png`.
_EMAIL = (
    r"(?<![\w.+-])(?!git@)\w[\w.+-]{0,63}@(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"
)


class Masker:
    """Replaces home folders and e-mail addresses, and secrets by today's rules."""

    def __init__(self) -> None:
        own_home = os.path.expanduser("~").rstrip("/\\")
        own = rf"(?<![\w.-]){re.escape(own_home)}(?![\w.-])|" if own_home else ""
        self._home, self._email = re.compile(own + _HOME), re.compile(_EMAIL)
        self._redactor = make_redactor(load_config())
        # How often each home folder and address was replaced.
        self.masked: Counter[str] = Counter()

    def mask(self, value: T) -> T:
        """Return text, a JSON value or a row of the query API, with all its strings masked."""
        masked: T = self._walk(value)
        return masked

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            text = self._home.sub(
                lambda found: self._note(found, "~"), self._redactor.redact(value)
            )
            return self._email.sub(lambda found: self._note(found, "[EMAIL]"), text)
        if isinstance(value, Call) and value.input_json:
            # Decoded first: in JSON text, an escape such as \n runs into the address after it.
            given = json.dumps(self._walk(value.input), ensure_ascii=False)
            return self._walk(value._replace(input_json=None))._replace(input_json=given)
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return getattr(value, "_make", type(value))(map(self._walk, value))
        return value

    def _note(self, found: re.Match[str], replacement: str) -> str:
        self.masked[found[0]] += 1
        return replacement
