"""Replacing home folders, user names and e-mail addresses in every string of a value."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

from agentlog_query.conversation import ConversationCall
from agentlog_query.sharing import _patterns
from agentlog_query.sharing._known_names import current_user_home, find_names
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor

T = TypeVar("T")

# Not `git@host:path`, nor a picture such as `icon@2x.png`.
_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git(?:@|%40))\w[\w.+-]{0,63}(?:@|%40)(?!\dx\.)"
    r"(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"
)


class Masker:
    """Masks the given sessions: home folders, their users' names, addresses and secrets."""

    def __init__(self, warehouse: Warehouse, session_ids: Sequence[str]) -> None:
        names, own = find_names(warehouse, session_ids), current_user_home()
        self._home = re.compile(_patterns.any_home(own, names.homes, names.distinctive))
        self._name = re.compile(
            _patterns.bare_name(names.personal, names.distinctive, names.mentioned, names.branches)
        )
        # Those patterns are slow, and most texts hold nothing that they could match.
        self._home_hints = {"home", "users", _hint(re.split(r"[/\\]", own)[-1])}
        self._name_hints = set(map(_hint, names.personal))
        self._redactor = make_redactor(warehouse.home, load_config(warehouse.home))
        # How often each home folder, name and address was replaced.
        self.masked: Counter[str] = Counter()

    def mask(self, value: T) -> T:
        """Return text, a JSON value or a row of the query API, with all its strings masked."""
        masked: T = self._walk(value)
        return masked

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, ConversationCall) and value.input_json:
            # Decoded first: in JSON text, an escape such as \n runs into the address after it.
            given = json.dumps(self._walk(value.input), ensure_ascii=False)
            return self._walk(value._replace(input_json=None))._replace(input_json=given)
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return getattr(value, "_make", type(value))(map(self._walk, value))
        return value

    def _mask_text(self, text: str) -> str:
        text = self._redactor.redact(text)
        lower = text.lower()
        if any(hint in lower for hint in self._home_hints):
            text = self._home.sub(lambda found: self._count(found[0], "~"), text)
        if "@" in text or "%40" in text:
            text = _EMAIL.sub(lambda found: self._count(found[0], "[EMAIL]"), text)
        if any(hint in lower for hint in self._name_hints):
            text = self._name.sub(self._mask_name, text)
        return text

    def _mask_name(self, found: re.Match[str]) -> str:
        before = found["before"] or ""
        return before + self._count(found[0][len(before) :], "[USER]")

    def _count(self, masked: str, replacement: str) -> str:
        self.masked[masked] += 1
        return replacement


def _hint(name: str) -> str:
    """Return a substring that every spelling of a name contains. It may be empty."""
    return str(max(re.findall(r"[a-z0-9]+", name.lower()), key=len, default=""))
