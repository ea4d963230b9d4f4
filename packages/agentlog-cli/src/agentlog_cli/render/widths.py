"""Fitting text into a terminal, where a character takes up to two columns."""

from __future__ import annotations

import os
import sys
from unicodedata import category, east_asian_width

_PIPE_WIDTH = 120
# Makes the character before it an emoji, which most terminals draw two columns wide.
_EMOJI_SELECTOR = "\ufe0f"


def output_width() -> int:
    """Like `shutil.get_terminal_size`, whose module takes milliseconds to import."""
    given = os.environ.get("COLUMNS", "")
    if given.isdecimal() and len(given) < 6 and int(given):
        return int(given)
    return (sys.stdout.isatty() and os.get_terminal_size(sys.stdout.fileno())[0]) or _PIPE_WIDTH


def text_width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def shortened(text: str, width: int, *, keep_end: bool = False) -> str:
    """Return a line of text within `width` columns, with `…` where it was cut."""
    if text_width(text) <= width:
        return text
    if text.isascii() and width > 1:
        return "…" + text[1 - width :] if keep_end else text[: width - 1] + "…"
    kept, room = [], width - 1
    for character in reversed(text) if keep_end else text:
        if (room := room - _character_width(character)) < 0:
            break
        kept.append(character)
    return "…" + "".join(reversed(kept)) if keep_end else "".join(kept) + "…"


def _character_width(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return character == _EMOJI_SELECTOR
    return 2 if east_asian_width(character) in "WF" else 1
