"""Telling what the user typed from the tagged context that a client puts around it."""

from __future__ import annotations

import zlib
from collections.abc import Sequence


def checksum(text: str) -> int:
    """Return a number by which a later pass knows a text again: a cursor must hold no text."""
    return zlib.crc32(text.encode("utf-8", "replace"))


def inside_tag(text: str, tag: str) -> str:
    """Return what follows `<tag>`, up to the first `</tag>`."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def split_context(text: str, tags: Sequence[str]) -> tuple[str, str]:
    """Return the blocks in these tags at either end of a prompt, and what the user typed."""
    if "</" not in text:
        return "", text
    context: list[str] = []
    rest, found = text.strip(), True
    while found:
        found = False
        for tag in tags:
            opening, closing = f"<{tag}>", f"</{tag}>"
            if rest.startswith(opening) and closing in rest:
                part, _, rest = rest.partition(closing)
                context.append(part + closing)
            elif rest.endswith(closing) and f"\n{opening}" in rest:
                rest, _, part = rest.rpartition(opening)
                context.append(opening + part)
            else:
                continue
            rest, found = rest.strip(), True
    return "\n".join(context), rest if context else text
