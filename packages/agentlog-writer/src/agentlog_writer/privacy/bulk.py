"""What is too bulky for a log: encoded binary data, and lines too long for readers."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import msgspec

from agentlog_format import jsonl

# Keys, tokens and hashes are shorter; the smallest screenshot is longer.
MIN_BASE64_CHARS = 4096
_HALF = MIN_BASE64_CHARS // 2
_BASE64 = "[A-Za-z0-9+/]"
_BLOCK = re.compile(f"{_BASE64}{{{_HALF}}}".encode())
_RUN = f"(?<!{_BASE64}){_BASE64}{{{MIN_BASE64_CHARS},}}=*"


def without_base64(line: bytes) -> bytes:
    """Return a log line with a placeholder for each long run of base64. A diff stays exact."""
    # Any long run covers a whole aligned block of half its length, so only those are checked.
    if not any(_BLOCK.match(line, start) for start in range(0, len(line), _HALF)):
        return line
    fields = msgspec.json.decode(line)
    for name in fields.keys() - {"diff"}:
        fields[name] = _map_strings(fields[name], lambda text: re.sub(_RUN, _placeholder, text))
    return msgspec.json.encode(fields) + b"\n"


def within_line_limit(lines: list[bytes]) -> list[bytes]:
    """Return log lines, with the longest texts cut in any that would be skipped as too long."""
    limit = jsonl.MAX_LINE_BYTES
    return [line if len(line) < limit else _shortened(line) for line in lines]


def _shortened(line: bytes) -> bytes:
    longest = jsonl.MAX_LINE_BYTES // 4

    def cut(text: str) -> str:
        return text if len(text) <= longest else f"{text[:longest]}(cut from {len(text):,})"

    while len(line) >= jsonl.MAX_LINE_BYTES and longest > 100:
        line = msgspec.json.encode(_map_strings(msgspec.json.decode(line), cut)) + b"\n"
        longest //= 8
    return line


def _placeholder(run: re.Match[str]) -> str:
    """A number, a hex dump or a DNA sequence is not base64, which has letters of both cases."""
    text = run[0]
    is_base64 = re.search("[A-Z]", text) and re.search("[a-z]", text) and re.search("[0-9]", text)
    return f"(base64, {len(text):,} characters)" if is_base64 else text


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
