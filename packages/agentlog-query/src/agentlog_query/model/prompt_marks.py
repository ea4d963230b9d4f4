"""Recognising a command's text in the prompt that it delivered."""

from __future__ import annotations

import re
from typing import NamedTuple

from agentlog_writer.privacy.shell_steps import UNKNOWN

# Redaction and `content_max_chars` can change a long prompt further on.
_WORDS_COMPARED = 30
# Fewer words than this count only at the start of a prompt.
_TELLING_WORDS = 3
# These stand for the two ends of a prompt.
_START, _END = "^", "$"


class PromptMarks(NamedTuple):
    """What a launch's texts say of its prompt. With `is_hidden`, they may not hold it."""

    # For each text that may be the prompt, the phrases that it would leave there.
    texts: list[list[str]]
    is_hidden: bool

    def fit(self, prompt: str) -> bool:
        """Tell whether one of the texts is in a prompt that has passed `comparable`."""
        return any(all(map(prompt.__contains__, phrases)) for phrases in self.texts)


def prompt_marks(texts: list[str]) -> PromptMarks:
    # A slash command is logged as what it expands to.
    is_hidden = any(UNKNOWN in text or re.match(r"/[\w:-]+(?!\S)", text) for text in texts)
    return PromptMarks(list(filter(None, map(_phrases, texts))), is_hidden)


def comparable(prompt: str) -> str:
    """Return a prompt's words, or nothing if it has none."""
    words = _words(prompt)
    return " ".join((_START, *words, _END)) if words else ""


def _phrases(text: str) -> list[str]:
    if text.startswith("-") and " " not in text:
        return []
    pieces = [_words(piece)[:_WORDS_COMPARED] for piece in text.split(UNKNOWN)]
    phrases = [f" {' '.join(piece)} " for piece in pieces if piece]
    if sum(map(len, pieces)) >= _TELLING_WORDS:
        return phrases
    return [_START + phrases[0] + ("" if UNKNOWN in text else _END)] if pieces[0] else []


def _words(text: str) -> list[str]:
    """Quoting and escapes differ between a command and the prompt that it delivers."""
    return re.findall(r"\w+", re.sub(r"\\[nt]", " ", text))
