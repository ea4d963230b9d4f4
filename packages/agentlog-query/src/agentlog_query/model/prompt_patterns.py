"""Telling whether a session's first prompt is the one that a launching command gave.

Quoting, redaction and shell variables make the two texts differ, so only their words are compared.
From `claude -p "fix $FILE and run the tests"` come the phrases "fix" and "and run the tests", and
a prompt matches if it holds both.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from agentlog_writer.privacy.shell_steps import UNKNOWN

# Redaction and `content_max_chars` can change a long prompt further on.
_WORDS_COMPARED = 30
# Fewer words than this count only at the start of a prompt.
_DISTINCTIVE_WORDS = 3
# These stand for the two ends of a prompt.
_START, _END = "^", "$"


class PromptPattern(NamedTuple):
    """What a launch's arguments say about the prompt that it gave."""

    # For each text that may be the prompt, the phrases that the prompt would then hold.
    texts: list[list[str]]
    # True if the logged prompt may differ from all of the texts.
    may_differ: bool

    def matches(self, prompt: str) -> bool:
        """Tell whether one of the texts is in a prompt that `comparable` has returned."""
        return any(all(map(prompt.__contains__, phrases)) for phrases in self.texts)


def prompt_pattern(texts: list[str]) -> PromptPattern:
    # A slash command is logged as what it expands to.
    may_differ = any(UNKNOWN in text or re.match(r"/[\w:-]+(?!\S)", text) for text in texts)
    return PromptPattern(list(filter(None, map(_phrases, texts))), may_differ)


def comparable(prompt: str) -> str:
    """Return a prompt's words, or nothing if it has none."""
    words = _words(prompt)
    return " ".join((_START, *words, _END)) if words else ""


def _phrases(text: str) -> list[str]:
    if text.startswith("-") and " " not in text:
        return []
    pieces = [_words(piece)[:_WORDS_COMPARED] for piece in text.split(UNKNOWN)]
    phrases = [f" {' '.join(piece)} " for piece in pieces if piece]
    if sum(map(len, pieces)) >= _DISTINCTIVE_WORDS:
        return phrases
    return [_START + phrases[0] + ("" if UNKNOWN in text else _END)] if pieces[0] else []


def _words(text: str) -> list[str]:
    """Quoting and escapes differ between a command and the prompt that it delivers."""
    return re.findall(r"\w+", re.sub(r"\\[nt]", " ", text))
