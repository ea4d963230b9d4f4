"""JSON as people save it: with comments, trailing commas, and any Unicode encoding."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from agentlog_writer.errors import ConfigError

# Beyond JSON: comments, single quotes, keys without quotes, and numbers such as `.5`.
# An unclosed string or comment matches as far as it goes, so that no text is read twice.
_TOKEN = (
    r"""(?s)(?P<quote>["'])(?P<string>(?:\\\r?.|(?!(?P=quote))[^\\\n])*)(?P<closed>(?P=quote))?"""
    r"|(?P<blank>//[^\r\n]*|/\*.*?\*/|[^\S \t\r\n]|\ufeff)|/\*.*"
    r"|(?P<key>[\w$]+)(?=\s*:)|(?P<fraction>\.\d+)|[\w$][\w$.]*"
)
# What a string may hold in JSON5 but not in JSON, and JSON's own escapes, which stay.
_IN_STRING = (
    r'(?s)(?P<kept>\\["\\/bfnrtu])|\\x(?P<hex>[0-9A-Fa-f]{2})|\\\r?(?P<escaped>.)|["\0-\x1f]'
)
_TRAILING_COMMA = r'(?P<kept>"(?:[^"\\]|\\.)*"?|[\[{]\s*,)|,(?=\s*[\]}])'


def parse_typed_json(content: bytes, name: object) -> dict[str, Any]:
    """Return the object in a file that a person wrote: comments, trailing commas and all."""
    text = content.decode(json.detect_encoding(content), "replace")
    try:
        value = _parse(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        cause = f"line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "too complex"
        raise ConfigError(f"{name} is not valid JSON ({cause}); fix it") from None
    if not isinstance(value, dict):
        raise ConfigError(f"{name} must hold a JSON object, {{...}}; fix it")
    return value


def _parse(text: str) -> Any:
    # Most files are plain JSON, and a hook should not compile the patterns for those.
    with suppress(ValueError):
        return json.loads(text)
    text = re.sub(_TOKEN, _token_as_json, text)
    return json.loads(re.sub(_TRAILING_COMMA, r"\g<kept>", text))


def _token_as_json(token: re.Match[str]) -> str:
    """Line breaks are kept, so that an error names the line that the user sees."""
    line_breaks = "\n" * token[0].count("\n")
    if token["blank"]:
        return line_breaks or " "
    if token["closed"]:
        return f'"{re.sub(_IN_STRING, _character_as_json, token["string"])}"{line_breaks}'
    if token["key"]:
        return f'"{token[0]}"'
    return f"0{token[0]}" if token["fraction"] else token[0]


def _character_as_json(match: re.Match[str]) -> str:
    if match["kept"]:
        return match[0]
    character = chr(int(match["hex"], 16)) if match["hex"] else match["escaped"] or match[0]
    # A backslash at the end of a line continues the string.
    return "" if character == "\n" else json.dumps(character)[1:-1]
