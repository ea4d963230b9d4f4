"""The passages that `recall` ranks: pieces of a session's texts, and the words that find each.

A passage is a range of one part's text. A store keeps the range, and indexes its `index_text`.
Changing `index_text` or `TOKENIZER` needs a migration that empties the index: FTS5 can only delete
a passage if it is given the very words that it indexed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple

from agentlog_query.model.words import UNSPACED

# Marks count as letters, or a vowel sign would end a Hindi or Thai word.
TOKENIZER = "tokenize=\"porter unicode61 remove_diacritics 2 categories 'L* N* M*'\""
# A passage's id is its session's number, shifted left by this, plus its place in the session. So a
# list of ids says by itself which sessions hold a word, and how often. Place 0 is the title.
PLACE_BITS = 24
PASSAGE_CHARS = 1000
# Past this, a message is pasted data. `search` still finds its words.
_MESSAGE_CHARS = 100_000
_CALL_CHARS = 400
# What these calls are given says little about what a session was for.
_SKIPPED_FAMILIES = ("read", "search", "wait", "tool-search", "subagent")
_PROSE_FILES = (".md", ".rst", ".txt")
_PROSE_FILE_CHARS = 3 * PASSAGE_CHARS
_KINDS = {"user": "prompt", "assistant": "reply"}
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
# From a name's first inner capital or underscore. A search for whole names is far slower.
_NAME_ENDING = re.compile(r"[A-Z_](?<=\w.)\w*", re.ASCII)
_NAME_LETTERS, _NAME_START_CHARS = ascii_letters + digits, 24
_HUMP = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?|[A-Z]?[a-z]+|[0-9]+")
_HAS_HUMPS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")


class Passage(NamedTuple):
    """`kind` is prompt, reply, plan, reasoning, compaction, tool_call or tool_result."""

    kind: str
    start: int
    end: int


class PartFacts(NamedTuple):
    """A part, with the `actor` of its message if it is text, and else what is known of its call."""

    kind: str
    text: str
    actor: str | None = None
    family: str | None = None
    file: str | None = None
    has_failed: bool = False


def cut_passages(part: PartFacts) -> Iterator[Passage]:
    """Yield the passages of one part. They depend on nothing that a later record can change."""
    text = part.text
    if part.kind == "tool_result":
        if part.has_failed:
            yield from _pieces("tool_result", text, 2 * PASSAGE_CHARS)
    elif part.kind != "tool_call":
        if kind := _KINDS.get(part.actor or "") if part.kind == "text" else part.kind:
            yield from _pieces(kind, text, _MESSAGE_CHARS)
    elif part.family == "plan":
        yield from _pieces("plan", text, _MESSAGE_CHARS)
    elif part.family == "edit" and part.file and part.file.endswith(_PROSE_FILES):
        yield from _pieces("tool_call", text, _PROSE_FILE_CHARS)
    elif part.family == "edit" and part.file and (start := text.find(part.file)) >= 0:
        yield Passage("tool_call", start, start + len(part.file))
    elif part.family not in _SKIPPED_FAMILIES:
        yield Passage("tool_call", 0, _break_before(text, 0, _CALL_CHARS))


def _pieces(kind: str, text: str, most_chars: int) -> Iterator[Passage]:
    start = 0
    while start < min(len(text), most_chars):
        # A short rest stays with the piece before it.
        is_last = len(text) - start < 1.3 * PASSAGE_CHARS
        end = len(text) if is_last else _break_before(text, start, PASSAGE_CHARS)
        yield Passage(kind, start, end)
        start = end


def _break_before(text: str, start: int, chars: int) -> int:
    """Return where a piece of at most `chars` is best ended: at a paragraph, a line or a word."""
    end = start + chars
    if end >= len(text):
        return len(text)
    for mark in _BREAKS:
        if (found := text.rfind(mark, start + chars * 2 // 3, end)) >= 0:
            return found + len(mark)
    return end


def index_text(text: str) -> str:
    """Return a text with the further words that should find it.

    Those are the parts of each name in code, a snake-case name as one word, and the characters and
    pairs of characters of a script without spaces. The tokenizer splits paths by itself.

    >>> index_text("parseJSONLine in read_log")
    'parseJSONLine in read_log parse JSON Line readlog read log'
    """
    if not text.isascii():
        # The mark that makes a symbol an emoji would join the word after it.
        text = re.sub(f"{UNSPACED}+", _characters_and_pairs, text.replace("\ufe0f", " "))
    words = [text]
    for found in _NAME_ENDING.finditer(text):
        start = found.start()
        before = (
            text[start - _NAME_START_CHARS : start] if start > _NAME_START_CHARS else text[:start]
        )
        words.append(_further_words(before[len(before.rstrip(_NAME_LETTERS)) :] + found[0]))
    return " ".join(words)


@lru_cache(maxsize=8192)
def _further_words(name: str) -> str:
    parts = name_parts(name)
    if len(parts) < 2:
        return ""
    return " ".join(("".join(parts), *parts) if "_" in name else parts)


def name_parts(name: str) -> list[str]:
    """Return the words of a camel-case or snake-case name."""
    pieces = filter(None, name.split("_"))
    return [
        part
        for piece in pieces
        for part in (
            _HUMP.findall(piece) if piece.isascii() and _HAS_HUMPS.search(piece) else [piece]
        )
    ]


def pairs(run: str) -> list[str]:
    return [first + second for first, second in zip(run, run[1:])]


def _characters_and_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(pairs(run[0]))} {' '.join(run[0])} "
