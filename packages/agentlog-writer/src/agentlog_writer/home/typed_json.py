"""JSON as people save it: with comments, trailing commas, and any Unicode encoding."""

from __future__ import annotations

import json
from typing import Any

from agentlog_writer.errors import ConfigError


def parse_typed_json(content: bytes, name: object) -> dict[str, Any]:
    """Return the object in a file that a person wrote: comments, trailing commas and all."""
    import pyjson5

    try:
        text = content.decode(json.detect_encoding(content), "replace")
        value = pyjson5.decode(text) if text.strip() else {}
    except pyjson5.Json5Exception as error:
        raise ConfigError(
            f"{name} is not valid JSON ({_first_fault(content, error)}); mend it"
        ) from None
    if not isinstance(value, dict):
        raise ConfigError(f"{name} must hold a JSON object, {{...}}; mend it")
    return value


def _first_fault(content: bytes, error: Exception) -> str:
    """The parser gives a character position; people need a line."""
    import re

    position = re.search(r"near (\d+)", str(error))
    if not position:
        return "nested too deeply"
    text = content.decode(json.detect_encoding(content), "replace")
    return f"line {text.count(chr(10), 0, int(position[1]) - 1) + 1}"
