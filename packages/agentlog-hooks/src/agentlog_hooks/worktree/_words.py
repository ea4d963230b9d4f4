"""The words of commands and of diffs, by which one is matched with the other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from agentlog_hooks.worktree._hashed_lines import HASHED, hash_of

WORD = re.compile(r"\w+")
# The parts of a name such as `parseHTTPDate2`.
WORD_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def words_of(texts: Iterable[str]) -> set[str]:
    """Return the words of some texts and the parts of those words, in lower case."""
    words = {word for text in texts for word in WORD.findall(text)}
    return {each.lower() for word in words for each in (word, *WORD_PART.findall(word))}


def changed_words(diff: str) -> tuple[Counter[str], Counter[str]]:
    """Return the words that a file gained and lost."""
    words: dict[str, Counter[str]] = {"+": Counter(), "-": Counter()}
    for line in diff.split("\n"):
        if line[:1] in words:
            words[line[0]].update(WORD.findall(line))
    return words["+"] - words["-"], words["-"] - words["+"]


def is_reformatted(diff: str) -> bool:
    """A formatter keeps the letters. It may change case, join strings, and write `1.` as `1.0`."""
    lines = diff.split("\n")
    old, new = ([line[1:] for line in lines if line[:1] == mark] for mark in "-+")
    if HASHED in diff:
        return {*map(hash_of, old), 0} == {*map(hash_of, new), 0}
    before, after = (Counter(re.sub(r"[\W0]+", "", "".join(side).lower())) for side in (old, new))
    return before == after
