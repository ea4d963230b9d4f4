"""Turning a question into the terms to look for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, groupby
from string import ascii_lowercase
from typing import NamedTuple
from unicodedata import category

from agentlog_query.filters.syntax import Term, parse_filter, written
from agentlog_query.model.passages import name_parts, pairs
from agentlog_query.model.words import UNSPACED
from agentlog_query.terms.english import FILLER, VAGUE, WORD_FORMS
from agentlog_query.terms.tokens import stems_of

# The parts of a name count for less than the name itself.
_PART_WEIGHT = 0.4
_VAGUE_WEIGHT = 0.4
_WHICH_SESSION = r"(?i)\b(?:(?:which|what) session|the session (?=where|when|in which|about))\b"
_MAX_TERMS, _MAX_EXACT_WORDS = 64, 20
_TYPO_LENGTHS = range(5, 21)


class QuestionTerm(NamedTuple):
    """A word of the question. `forms` maps each stem that counts as it to a word with that stem."""

    word: str
    forms: dict[str, str]
    weight: float = 1.0
    # What the user wrote, if `word` is a respelling of it.
    typed: str | None = None


def split_question(query: str) -> tuple[str, str]:
    """Return a query's question and its filter.

    A word with a minus excludes sessions only at the end. In "why pass -race to it" it is a word.
    """
    terms = parse_filter(query)
    texts = [term for term in terms if not term.field]
    while texts and texts[-1].negated and not texts[-1].values[0].endswith("?"):
        texts.pop()
    filters = (written(term) for term in terms if term not in texts)
    return " ".join(term.values[0] for term in texts), " ".join(filters)


def exact_query(question: str) -> str:
    """Return the query with which `search` looks for a question's words, unless they are many."""
    words = (word.strip("?!.,;:()'？。") for word in question.split())
    terms = [written(Term(None, (word,))) for word in words if word and word.lower() not in FILLER]
    return " ".join(terms) if len(terms) <= _MAX_EXACT_WORDS else ""


def question_terms(question: str) -> list[QuestionTerm]:
    """Return a question's terms in order. Filler is left out, unless there is nothing else."""
    words = [
        (word.lower(), weight) for word, weight in _words(re.sub(_WHICH_SESSION, " ", question))
    ]
    words = [each for each in words if each[0] not in FILLER] or words
    stems = stems_of([*(word for word, _ in words), *chain(*WORD_FORMS)])
    other_forms = {stems[form]: forms for forms in WORD_FORMS for form in forms}
    terms: dict[str, QuestionTerm] = {}
    for word, weight in words:
        if stem := stems.get(word):
            forms = {stems[form]: form for form in other_forms.get(stem, ())} | {stem: word}
            terms.setdefault(min(forms), QuestionTerm(word, forms, weight))
    return list(terms.values())[:_MAX_TERMS]


def has_subject(terms: list[QuestionTerm]) -> bool:
    """Tell a question from one such as "what did we work on?", which any session would answer."""
    return any(term.word not in FILLER and term.word not in VAGUE for term in terms)


def _words(question: str) -> Iterator[tuple[str, float]]:
    pieces = [question] if question.isascii() else re.split(f"({UNSPACED}+)", question)
    for number, piece in enumerate(pieces):
        if number % 2:
            yield from ((pair, _pair_weight(pair)) for pair in pairs(piece) or [piece])
            continue
        for is_word, letters in groupby(piece, _is_letter):
            if is_word:
                word = "".join(letters)
                yield word.replace("_", ""), _VAGUE_WEIGHT if word.lower() in VAGUE else 1.0
                if len(parts := name_parts(word)) > 1:
                    yield from ((part, _PART_WEIGHT) for part in parts)


def _pair_weight(pair: str) -> float:
    """Many pairs lie across two words. In Japanese, hiragana are mostly grammar."""
    return (0.6, 0.3, 0.1)[sum("\u3041" <= character <= "\u309f" for character in pair)]


def _is_letter(character: str) -> bool:
    return character == "_" or (category(character)[0] in "LNM" and character != "\ufe0f")


def respellings(word: str) -> Iterator[list[str]]:
    """Yield the words that are one typo away from a word: first the likelier typos, then others."""
    if not (word.isascii() and word.isalpha() and len(word) in _TYPO_LENGTHS):
        return
    splits = [(word[:at], word[at:]) for at in range(1, len(word))]
    yield [
        *(head + tail[0] + tail for head, tail in splits),
        *(head[:-1] + tail[0] + head[-1] + tail[1:] for head, tail in splits),
        *(head + tail[1:] for head, tail in splits),
    ]
    yield [head + letter + tail for head, tail in splits for letter in ascii_lowercase]
    yield [head + letter + tail[1:] for head, tail in splits for letter in ascii_lowercase]
