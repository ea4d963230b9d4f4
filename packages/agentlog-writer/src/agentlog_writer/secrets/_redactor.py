"""Replacing secrets in text and in log lines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

_STRUCTURAL = frozenset(
    {"v", "type", "t", "id", "message", "call", "session", "session_id"}
    | {"parent", "parent_call", "origin", "child"}
)
_PATTERNS = (
    ("sk-", "api-key", r"\bsk-[\w-]{32,}"),
    ("ghp_", "github", r"ghp_[A-Za-z0-9]{36,}"),
    ("AKIA", "aws", r"AKIA[A-Z0-9]{16}"),
)


class Redactor:
    """Replaces each secret with `[REDACTED:<kind>]`."""

    def __init__(self, memory: Path | None = None, extra_patterns: Sequence[str] = ()) -> None:
        self._patterns = list(_PATTERNS)
        for pattern in extra_patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"redact pattern {pattern!r} is not valid: {error}") from None
            self._patterns.append(("", "custom", pattern))

    def redact(self, text: str) -> str:
        """Return the text without its secrets."""
        for literal, kind, pattern in self._patterns:
            if literal in text:
                text = re.sub(pattern, f"[REDACTED:{kind}]", text)
        return text

    def redact_lines(self, lines: list[bytes]) -> list[bytes]:
        """Return JSON log lines without their secrets; a clean line keeps its bytes."""
        return [self._line(line) for line in lines]

    def remember(self, secret: str) -> None:
        """Replace this secret from now on, wherever it occurs."""
        self._patterns.append((secret, "known", re.escape(secret)))

    def _line(self, line: bytes) -> bytes:
        if not any(literal.encode() in line for literal, _, _ in self._patterns):
            return line
        record = msgspec.json.decode(line)
        clean = {k: v if k in _STRUCTURAL else self._value(v) for k, v in record.items()}
        return line if clean == record else msgspec.json.encode(clean) + b"\n"

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict):
            return {self.redact(key): self._value(item) for key, item in value.items()}
        return value
