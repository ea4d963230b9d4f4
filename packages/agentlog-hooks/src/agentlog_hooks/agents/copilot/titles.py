"""A session's name, which Copilot CLI keeps in a small YAML file beside the transcript."""

from __future__ import annotations

import json
import re
import zlib
from datetime import datetime
from pathlib import Path

from agentlog_format import Title
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.copilot.store import WORKSPACE

_NAME = re.compile(r"^(?:name|summary): ([^|>\s].*?)\s*$", re.MULTILINE)
_USER_NAMED = re.compile(r"^user_named: true\b", re.MULTILINE)
_OPENING_CHARS = 20


def opening_checksum(text: str) -> int:
    """Return a checksum of a text's first few characters."""
    return checksum(" ".join(text.split())[:_OPENING_CHARS])


def title_of(transcript: str, at: datetime, first_prompt: int) -> Title | None:
    """Return the name, unless it is the first prompt cut short: half a secret is not redacted."""
    try:
        text = Path(transcript).with_name(WORKSPACE).read_text("utf-8", "replace")
        found = _NAME.search(text)
        name = _unquoted(found[1]) if found else ""
        number = zlib.crc32(name.encode())  # Raises if an escape gave half a character.
    except (OSError, ValueError):
        return None
    custom = bool(_USER_NAMED.search(text))
    if not name or (not custom and opening_checksum(name) == first_prompt):
        return None
    return Title(t=at, id=f"title:{number:x}:{custom:d}", content=name, custom=custom)


def _unquoted(value: str) -> str:
    if value.startswith("'"):
        return value[1:-1].replace("''", "'")
    return str(json.loads(value)) if value.startswith('"') else value
