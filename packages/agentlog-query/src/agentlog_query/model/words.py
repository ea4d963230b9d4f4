"""How text and search terms are cut into the words of the full-text index."""

from __future__ import annotations

import re

TOKENIZER = "tokenize='unicode61 remove_diacritics 2'"
# The tokenizer ends a word here, and a terminal shows nothing.
SEPARATOR = "\u200b"
# Scripts written without spaces: Thai, Lao, kana, Han and, for its particles, Hangul.
UNSPACED = (
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff]"
)
_PIECE_CHARS = 1 << 16


def spaced(text: str) -> str | None:
    """Return the text with each character of such a script as a word; None if it has none."""
    if text.isascii():
        return None
    # In pieces, since a substitution holds a string for each of its matches.
    pieces = (text[start : start + _PIECE_CHARS] for start in range(0, len(text), _PIECE_CHARS))
    changed = "".join(re.sub(f"{UNSPACED}+", _spaced_run, piece) for piece in pieces)
    return changed if len(changed) > len(text) else None


def _spaced_run(run: re.Match[str]) -> str:
    return SEPARATOR + (2 * SEPARATOR).join(run[0]) + SEPARATOR


def has_words(term: str) -> bool:
    """Tell whether the index can find a term, which it cannot if that is all punctuation."""
    return any(map(str.isalnum, term))


def match_expression(terms: list[str]) -> str:
    """Return the FTS5 query for all of `terms`. Each is quoted; a closing `*` makes it a prefix."""
    phrases = []
    for term in terms:
        quoted = (spaced(term) or term).replace('"', '""').replace("\0", " ")
        phrases.append(f'"{quoted}"' + "*" * term.endswith("*"))
    return " ".join(phrases)
