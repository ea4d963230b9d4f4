"""Choosing the passages to show for a session, and the lines of each that hold the question."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from agentlog_query.model.passages import index_text
from agentlog_query.model.words import UNSPACED, spaced
from agentlog_query.recalling.ranking import PassageText
from agentlog_query.terms.tokens import find_stems

SNIPPET_CHARS = 300
# How much of the best score a passage needs, to be shown first or second.
_FIRST_SHARE, _SECOND_SHARE = 0.7, 0.5
_STEP_CHARS = 200
_LETTER = r"[^\x00-/:-@\[-^`{-\xbf\u2000-\u303f]"
_SENTENCE_START = r"(?<=\n)|(?<=[.?!。] )|(?<=。)"
# Where a term is in a text: its start, its end, and its place in the question.
_Match = tuple[int, int, int]


def choose_passages(
    scored: Sequence[tuple[float, PassageText]],
    conclusion_of: Callable[[PassageText], PassageText | None],
) -> list[PassageText]:
    """Return one or two passages, the best first.

    Prompts, plans and conclusions come before the steps between them, which tend to repeat them. A
    passage that is no answer by itself comes with one: one that fits too, or the end of its turn.
    """
    texts = [(score, passage) for score, passage in scored if passage.kind != "title"] or scored
    good = [passage for score, passage in texts if score >= _SECOND_SHARE * texts[0][0]]
    best = [passage for score, passage in texts if score >= _FIRST_SHARE * texts[0][0]]
    first = next((p for p in best if p.kind == "prompt" or _is_answer(p)), best[0])
    others = [p for p in good if p.message != first.message and p.text[:80] != first.text[:80]]
    seconds = list(filter(_is_answer, others))
    if _is_answer(first):
        seconds += (passage for passage in others if passage.kind == "prompt")
    elif not seconds and (conclusion := conclusion_of(first)):
        seconds = [conclusion] if conclusion.id != first.id else []
    return seconds[:1] if first.kind == "title" and seconds else [first, *seconds[:1]]


def _is_answer(passage: PassageText) -> bool:
    # Narration of some length reports what was found, before it says what comes next.
    is_brief_step = passage.is_narration and len(passage.text) < _STEP_CHARS
    return passage.kind in ("reply", "plan") and not is_brief_step


def snippets(
    texts: Sequence[str], terms: Mapping[str, int], weights: Sequence[float]
) -> list[tuple[str, list[tuple[int, int]]]]:
    """Return a line from each text, and where the terms are in it. `terms` goes by stem."""
    lines = [re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", t.strip()) for t in texts]
    words = [_words(line) for line in lines]
    distinct = list({word for found in words for _, _, word in found})
    terms_in: dict[str, list[int]] = {}
    for number, _, stem in find_stems(list(map(index_text, distinct)), terms):
        terms_in.setdefault(distinct[number], []).append(terms[stem])
    return [
        _snippet(line, [(a, b, n) for a, b, word in found for n in terms_in.get(word, ())], weights)
        for line, found in zip(lines, words)
    ]


def _words(text: str) -> list[tuple[int, int, str]]:
    """Return each word with its start and end. In a script without spaces, a word is any pair."""
    pattern = f"{_LETTER}+"
    if spaced(text):
        pattern = f"(?=({UNSPACED}{{1,2}})).|(?:(?!{UNSPACED}){_LETTER})+"
    spans = (found.span(found.lastindex or 0) for found in re.finditer(pattern, text))
    return [(start, end, text[start:end]) for start, end in spans]


def _snippet(
    text: str, matches: list[_Match], weights: Sequence[float]
) -> tuple[str, list[tuple[int, int]]]:
    start = _best_start(text, matches, weights) if len(text) > SNIPPET_CHARS else 0
    end = start + SNIPPET_CHARS
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end + 1), 0) or end
    opening = "…" * bool(start)
    highlights: list[tuple[int, int]] = []
    for first, last, _ in matches:
        if start <= first and last <= end:
            first, last = first - start + len(opening), last - start + len(opening)
            if highlights and first <= highlights[-1][1]:
                first = highlights.pop()[0]
            highlights.append((first, last))
    return opening + text[start:end].replace("\n", " ") + "…" * (end < len(text)), highlights


def _best_start(text: str, matches: list[_Match], weights: Sequence[float]) -> int:
    """Return the start of the sentence, or else the word, after which most of the terms follow."""
    sentences = {0, *(found.end() for found in re.finditer(_SENTENCE_START, text))}
    leads = (max(start - 40, 0) for start, _, _ in matches)
    starts = sentences | {text.find(" ", lead, lead + 40) + 1 or lead for lead in leads}

    def worth(start: int) -> tuple[float, int]:
        # What follows the terms tends to be the answer, so an early term counts for a bit more.
        end = start + SNIPPET_CHARS
        found = {n: a - start for a, b, n in reversed(matches) if start <= a and b <= end}
        held = sum(weights[n] * (1 - 0.2 * at / SNIPPET_CHARS) for n, at in found.items())
        return held * (1 if start in sentences else 0.8), -start

    best = max(starts, key=worth)
    # Near the end there is room for the sentences before it.
    return min([best, *(start for start in sentences if start >= len(text) - SNIPPET_CHARS)])
