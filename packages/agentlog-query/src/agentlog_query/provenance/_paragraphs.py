"""Choosing, from all that was said around a change, the paragraphs that speak of it.

The change stands in for a question: its terms are the words of the lines that were asked about, of
the function around them, of the file's name and of the lines nearby. Paragraphs are then ranked as
`recall` ranks passages. Code in a paragraph helps to find it but is not shown: it repeats the diff.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agentlog_query.model.passages import index_text
from agentlog_query.terms.bm25 import idf, saturated
from agentlog_query.terms.question import question_terms
from agentlog_query.terms.tokens import find_stems

_SHORTEST, _TYPICAL, _LONGEST = 120, 350, 600
_CODE_BLOCK = r"(?s)(```.*?(?:```|\Z))"
_HEADING = r"#+ |\*\*[^\n]{1,100}\*\*:?$"
# Before an empty line, a heading, or an item of a numbered list.
_BREAK = r"\n[ \t]*\n|\n(?=#+ |[ \t]{0,3}\d+[.)] )"
_GIVES_A_CAUSE = (
    r"(?i)\b(?:because|since|so that|otherwise|instead|to (?:avoid|prevent|ensure|allow)|currently"
    r"|causes?|bug|problem|issue|risk|missing|wrong|incorrect\w*|fail\w*|break\w*|never|no longer"
    r"|doesn't|does not|isn't|can't|won't|should|needs?)\b"
)
_NOT_A_SENTENCE = r"(?m)`[^`\n]*`|^[ \t]*\|.*"
# What Claude Code adds to every plan that it hands over.
_PLAN_ENDING = "If you need specific details from before exiting plan mode"
_CODE_MARK = "[code]"
_CAUSE_FACTOR, _CODE_SHARE = 1.35, 0.4


class Said(NamedTuple):
    """One text. `weight` is lower the less likely it is to be about the change."""

    session: str
    kind: str
    text: str
    weight: float


class Paragraph(NamedTuple):
    said: Said
    prose: str
    code: str

    @property
    def gives_a_cause(self) -> bool:
        return bool(re.search(_GIVES_A_CAUSE, self.prose))


def paragraphs_of(said: Said) -> Iterator[Paragraph]:
    """A heading or a short line stays with what follows it, and code with what precedes it."""
    prose = code = ""
    for number, part in enumerate(re.split(_CODE_BLOCK, said.text)):
        if number % 2:
            code, prose = code + part, prose and f"{prose} {_CODE_MARK}"
            continue
        for piece in _pieces(part):
            is_complete = len(prose) >= _SHORTEST and not prose.endswith((":", ":**"))
            begins_another = re.match(_HEADING, piece) and not re.match(
                _HEADING, prose.rpartition("\n")[2]
            )
            if prose and (
                is_complete or begins_another or len(prose + piece) > _LONGEST + _SHORTEST
            ):
                yield Paragraph(said, prose, code)
                prose = code = ""
            prose = f"{prose}\n{piece}" if prose else piece
    if prose:
        yield Paragraph(said, prose, code)


def _pieces(text: str) -> Iterator[str]:
    for block in map(str.strip, re.split(_BREAK, text)):
        while len(block) > _LONGEST:
            ends = (block.rfind(mark, _SHORTEST, _LONGEST) for mark in ("\n", ". ", "。", " "))
            end = next((end + 1 for end in ends if end > 0), _LONGEST)
            yield block[:end].strip()
            block = block[end:].strip()
        if block.strip("-=*_") and not block.startswith(_PLAN_ENDING):
            yield block


def best_first(
    paragraphs: Sequence[Paragraph], subject: Iterable[tuple[str, float]]
) -> list[tuple[float, Paragraph]]:
    """Score the paragraphs that share a word with `subject`, which is texts with their weights."""
    weights: dict[str, float] = defaultdict(float)
    for text, weight in subject:
        for term in question_terms(text):
            for stem in term.forms:
                weights[stem] = max(weights[stem], weight * term.weight)
    texts = [index_text(text) for each in paragraphs for text in (each.prose, each.code)]
    counts = Counter((number, stem) for number, _, stem in find_stems(texts, weights))
    holding = Counter(stem for _, stem in {(number // 2, stem) for number, stem in counts})
    scores: dict[int, float] = defaultdict(float)
    for (number, stem), count in counts.items():
        worth = saturated(count, len(texts[number]) / _TYPICAL, 0.7, 0.5)
        share = _CODE_SHARE if number % 2 else 1
        scores[number // 2] += share * weights[stem] * idf(holding[stem], len(paragraphs)) * worth
    scored = [(score * _worth(paragraphs[n]), paragraphs[n]) for n, score in scores.items()]
    return sorted(scored, key=lambda each: -each[0])


def _worth(paragraph: Paragraph) -> float:
    """A list of files, a table, or a few words before some code say what changed, and not why."""
    words = len(re.sub(_NOT_A_SENTENCE, "", paragraph.prose))
    share = min(words / _SHORTEST, 1) * (0.5 + 0.5 * words / len(paragraph.prose))
    return paragraph.said.weight * share * (_CAUSE_FACTOR if paragraph.gives_a_cause else 1)
