"""The words of commands and of diffs, by which one is matched with the other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from agentlog_hooks.worktree._hashed_lines import HASHED, hash_of

WORD = re.compile(r"\w+")
# The parts of a name such as `parseHTTPDate2`.
WORD_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_LONGEST_SPLIT_WORD = 60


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


def has_no_new_word(new: list[str], old: str, typed: set[str], removed: set[str]) -> bool:
    """Tell whether new lines are made only of a command's words and of removed ones."""
    rest = [
        word.lower()
        for word in set(WORD.findall("\n".join(line for line in new if HASHED not in line)))
        if not all(
            part in typed or part in removed for part in map(str.lower, WORD_PART.findall(word))
        )
    ]
    if not rest:
        return True
    # `s/colour/color/` turns "colours" into a word that neither side has.
    words = [word for word in words_of([old]) if len(word) <= _LONGEST_SPLIT_WORD]
    starts = {word[:cut] for word in words for cut in range(len(word) + 1)}
    ends = {word[cut:] for word in words for cut in range(len(word) + 1)}
    return all(
        word in typed
        or word in removed
        or any(
            first == last or word[first:last] in typed
            for first in range(min(len(word), _LONGEST_SPLIT_WORD) + 1)
            if word[:first] in starts
            for last in range(first, min(len(word), _LONGEST_SPLIT_WORD) + 1)
            if word[last:] in ends
        )
        for word in rest
    )
