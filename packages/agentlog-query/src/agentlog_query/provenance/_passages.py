"""Adding to a change's explanation the passages that say why some lines were written."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from agentlog_query.provenance._discussion import (
    TEXT_CHARS,
    of_same_project,
    planning_session,
    said_before,
)
from agentlog_query.provenance._paragraphs import Paragraph, Said, best_first, paragraphs_of
from agentlog_query.provenance.definitions import enclosing_name
from agentlog_query.provenance.reasons import LAST_SEQ, Explanation, Passage, Reasons, is_step
from agentlog_query.warehouse import Warehouse

# A prompt this short often means little without the message before it.
_SHORT_PROMPT = 240
# A passage needs this share of the best score.
_LEAST_SHARE = 0.35
# About so much of a prompt or an explanation is shown anyway.
_OPENING_CHARS = 600
_NEARBY_LINES, _SUBJECT_CHARS = 6, 1500
# The reply that closes a turn tends to say what was done. Other sessions are further off.
_AFTERWARDS_WEIGHT, _OTHER_SESSION_WEIGHT = 0.85, 0.8


def with_passages(
    warehouse: Warehouse, reasons: Reasons, row: int, change: Explanation, lines: Sequence[str]
) -> Explanation:
    """`row` is the change's in `file_change`, and `lines` are the whole file's."""
    session, seq = reasons.place(row)
    said = [
        each._replace(weight=each.weight * _AFTERWARDS_WEIGHT) if at > seq else each
        for at, each in said_before(warehouse, session, reasons.end_of_turn(session, seq))
        if at <= seq or each.kind == "reply"
    ]
    earlier = [
        each for each in reasons.callers(session) if of_same_project(warehouse, session, each[0])
    ]
    top, top_seq = earlier[-1] if earlier else (session, seq)
    planner = planning_session(warehouse, top, reasons.handed_over_plan(top, top_seq))
    for other, end in [*earlier, *([(planner, LAST_SEQ)] if planner else [])]:
        said += (each for _, each in said_before(warehouse, other, end, _OTHER_SESSION_WEIGHT))
    paragraphs = _distinct(
        [p for each in said if not _says_nothing(each) for p in paragraphs_of(each)]
    )
    ranked = best_first(paragraphs, _subject(change, lines))
    answered = None
    if len(change.go_ahead or change.prompt or "") < _SHORT_PROMPT:
        answered = _about_the_change(reasons.reply_before_prompt(session, seq), ranked)
    shown = (answered, change.prompt, change.user_prompt, change.explanation)
    openings = _squeezed("".join(text[:_OPENING_CHARS] for text in shown if text))
    new = [
        each
        for score, each in ranked
        if score >= _LEAST_SHARE * ranked[0][0] and _squeezed(each.prose)[:50] not in openings
    ]
    # The closest often says only what was done, so it comes with the closest that says why.
    others = (each for each in new[1:] if each.prose[:60] not in new[0].prose)
    chosen = [*new[:1], *[each for each in others if each.gives_a_cause][:1]]
    passages = [Passage(each.said.session, each.said.kind, each.prose) for each in chosen]
    return change._replace(answered=answered, passages=passages, planned_in=planner)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _says_nothing(said: Said) -> bool:
    return said.kind in ("reply", "reasoning") and is_step(said.text)


def _distinct(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """A plan is said again by the prompt that hands it over."""
    first: dict[str, Paragraph] = {}
    for each in paragraphs:
        first.setdefault(each.prose, each)
    return list(first.values())


def _subject(change: Explanation, lines: Sequence[str]) -> Iterator[tuple[str, float]]:
    first, last = change.lines[0] - 1, change.lines[-1]
    yield "\n".join(lines[number - 1] for number in change.lines)[:_SUBJECT_CHARS], 1
    yield enclosing_name(lines, first) or "", 1
    yield posixpath.splitext(posixpath.basename(change.file))[0], 0.6
    added = {line[1:].strip() for line in (change.diff or "").split("\n") if line[:1] == "+"}
    nearby = lines[max(first - _NEARBY_LINES, 0) : last + _NEARBY_LINES]
    yield "\n".join(line for line in nearby if line.strip() in added)[:_SUBJECT_CHARS], 0.4


def _about_the_change(reply: str | None, ranked: list[tuple[float, Paragraph]]) -> str | None:
    """Return the best paragraph of a reply, or else its last, which often asks the question."""
    own = [each.prose for each in paragraphs_of(Said("", "reply", (reply or "")[:TEXT_CHARS], 1))]
    return next((each.prose for _, each in ranked if each.prose in own), own[-1] if own else None)
