"""Scoring sessions for a question with BM25, in two passes.

A session's score adds up how well the question fits its whole text, its opening (the title and the
first passages) and its best passages. The first pass reads only the ids of the passages that hold
each term, which is enough for the first two and for an estimate of the third. The second pass reads
the text of the best passages of the best sessions, and scores those exactly.

`benchmarks.recall` measures a change to any of the constants.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import pow
from typing import NamedTuple, Protocol

from agentlog_query.model.passages import PLACE_BITS, index_text
from agentlog_query.recalling.time_hints import TimeHint
from agentlog_query.terms.bm25 import idf, saturated
from agentlog_query.terms.question import QuestionTerm
from agentlog_query.terms.tokens import find_stems

# The first pass reads about this many ids, of the rarest terms. The second pass counts all terms.
_MAX_MATCHES = 50_000
_SESSIONS_READ, _PASSAGES_READ = 20, 8
_OPENING_PLACES = 3
_TYPICAL_CHARS = 250

_KIND_WEIGHTS = {"reasoning": 0.8, "compaction": 0.7, "tool_call": 0.7, "tool_result": 0.7}
_SUBAGENT_WEIGHT, _NARRATION_WEIGHT = 0.8, 0.8
_WHOLE_WEIGHT, _OPENING_WEIGHT, _SECOND_PASSAGE_WEIGHT = 0.75, 0.3, 0.3
# For terms that are side by side as in the question, and for a term in the next or last passage.
_PAIR_WEIGHT, _NEIGHBOUR_WEIGHT = 0.2, 0.2
# A long session has more chances of a passage that fits by accident.
_LENGTH_POWER = -0.07
_TIME_FACTOR, _TIME_BONUS = 0.75, 5.0

# A session is close if it and its best passage hold this share of the question, on average.
_CLOSE_SHARE = 0.5
# In a short history, a word that is missing would otherwise outweigh several that are there.
_ASSUMED_PASSAGES = 5000


class Candidate(NamedTuple):
    """A session in scope. `top` is the session that it counts for: itself, unless a subagent."""

    session: str
    top: str
    passages: int
    started_at: int
    ended_at: int


class PassageText(NamedTuple):
    id: int
    session: str
    kind: str
    text: str
    message: str
    at: int
    # A reply that leads to a call, such as "Let me look at the tests", concludes nothing.
    is_narration: bool = False


class PassageIndex(Protocol):
    """A store's passages, in the sessions that a question covers."""

    # By the numbers that their passages' ids begin with.
    sessions: dict[int, Candidate]

    def frequency(self, term: QuestionTerm) -> float:
        """Return the share of all passages that hold a term, in or out of scope."""

    def matches(self, term: QuestionTerm) -> list[int]:
        """Return the ids of the passages in scope that hold a term, in order."""

    def texts(self, ids: Sequence[int]) -> list[PassageText]:
        """Return the passages with these ids."""


class Ranked(NamedTuple):
    """A session, and its best passages with their scores."""

    score: float
    session: str
    is_close: bool
    passages: list[tuple[float, PassageText]]


class Ranking:
    """Runs the first pass as it is created. Terms go by their place in the question."""

    def __init__(
        self, index: PassageIndex, terms: Sequence[QuestionTerm], hint: TimeHint | None = None
    ) -> None:
        self._index, self._terms = index, terms
        self._tops = {number: session.top for number, session in index.sessions.items()}
        self._sizes: dict[str, int] = defaultdict(int)
        for session in index.sessions.values():
            self._sizes[session.top] += session.passages + 1
        self._total = sum(self._sizes.values())
        self._mean_size = self._total / max(len(self._sizes), 1)
        self._time_fits = {
            each.top: hint.fit(each.started_at, each.ended_at)
            for each in (index.sessions.values() if hint else ())
            if hint and each.session == each.top
        }
        self._matches, holding = self._read_matches()
        self.weights = [t.weight * idf(holding[n], self._total) for n, t in enumerate(terms)]
        self._findable = sum(weight for n, weight in enumerate(self.weights) if holding[n])
        self._shares = self._shares_of_question(holding)
        self._session_scores: dict[str, float] = defaultdict(float)
        self._session_shares: dict[str, float] = defaultdict(float)
        self._estimates: dict[int, float] = {}
        for term, ids in self._matches.items():
            self._count_term(term, ids)

    def best(self, count: int) -> list[Ranked]:
        """Return the best sessions, best first."""
        found: dict[str, list[int]] = defaultdict(list)
        for key in sorted(self._estimates, key=self._estimates.__getitem__, reverse=True):
            found[self._tops[key >> PLACE_BITS]].append(key)
        estimates = ((self._score(top, 0.8 * self._estimates[found[top][0]]), top) for top in found)
        tops = [top for _, top in heapq.nlargest(max(count, _SESSIONS_READ), estimates)]
        passages = self._index.texts([key for top in tops for key in found[top][:_PASSAGES_READ]])
        by_top: dict[str, list[tuple[PassageText, dict[int, list[int]]]]] = defaultdict(list)
        for passage, places in zip(passages, self._find_terms(passages)):
            by_top[self._tops[passage.id >> PLACE_BITS]].append((passage, places))
        return heapq.nlargest(count, (self._ranked(*each) for each in by_top.items()))

    def _read_matches(self) -> tuple[dict[int, list[int]], list[float]]:
        """Return the matches of the rarest terms, and how many passages hold each term."""
        frequencies = [self._index.frequency(term) for term in self._terms]
        holding = [frequency * self._total for frequency in frequencies]
        matches, read = {}, 0
        for term in sorted(range(len(holding)), key=holding.__getitem__):
            if holding[term] and (not read or read + holding[term] < _MAX_MATCHES):
                matches[term] = self._index.matches(self._terms[term])
                holding[term] = len(matches[term])
                read += len(matches[term])
        return matches, holding

    def _shares_of_question(self, holding: list[float]) -> list[float]:
        """Return each term's share. A respelled word may not be the one meant, so part is lost."""
        total = self._total + _ASSUMED_PASSAGES
        weights = [t.weight * idf(max(holding[n], 1), total) for n, t in enumerate(self._terms)]
        return [w / sum(weights) * (0.6 if t.typed else 1) for w, t in zip(weights, self._terms)]

    def _count_term(self, term: int, ids: list[int]) -> None:
        counts: dict[str, int] = defaultdict(int)
        opened, start = [], 0
        for number, count in Counter([key >> PLACE_BITS for key in ids]).items():
            session = self._index.sessions[number]
            counts[session.top] += count
            if ids[start] < (number << PLACE_BITS) + _OPENING_PLACES:
                opened += [session.top] if session.top == session.session else []
            start += count
        sessions, weight = len(self._sizes), self._terms[term].weight
        whole = _WHOLE_WEIGHT * weight * idf(len(counts), sessions)
        for top, count in counts.items():
            length = self._sizes[top] / self._mean_size
            self._session_scores[top] += whole * saturated(count, length, 1.2, 0.75)
            self._session_shares[top] += self._shares[term]
        opening = _OPENING_WEIGHT * weight * idf(len(opened), sessions)
        for top in opened:
            self._session_scores[top] += opening
        estimates, weight = self._estimates, self.weights[term]
        for key in ids:
            estimates[key] = estimates.get(key, 0) + weight

    def _score(self, top: str, passage_score: float) -> float:
        length, fit = self._sizes[top] / self._mean_size, self._time_fits.get(top, 0)
        score = self._session_scores[top] + passage_score * pow(length, _LENGTH_POWER)
        return score * (1 + _TIME_FACTOR * fit) + _TIME_BONUS * fit

    def _find_terms(self, passages: list[PassageText]) -> list[dict[int, list[int]]]:
        """Return, for each passage, the places of each term that it holds."""
        terms = {stem: number for number, term in enumerate(self._terms) for stem in term.forms}
        places: list[dict[int, list[int]]] = [{} for _ in passages]
        for number, place, stem in find_stems([index_text(p.text) for p in passages], terms):
            places[number].setdefault(terms[stem], []).append(place)
        return places

    def _ranked(self, top: str, found: list[tuple[PassageText, dict[int, list[int]]]]) -> Ranked:
        scored = [(self._passage_score(top, passage, places), passage) for passage, places in found]
        scored.sort(key=lambda each: (-each[0], each[1].at, each[1].session, each[1].id))
        second = scored[1][0] if scored[1:] else 0
        share = max(sum(self._shares[term] for term in places) for _, places in found)
        is_close = (share + max(share, self._session_shares[top])) / 2 >= _CLOSE_SHARE
        score = self._score(top, scored[0][0] + _SECOND_PASSAGE_WEIGHT * second)
        return Ranked(score, top, is_close, scored)

    def _passage_score(
        self, top: str, passage: PassageText, places: Mapping[int, list[int]]
    ) -> float:
        weights, length = self.weights, len(passage.text) / _TYPICAL_CHARS
        score = sum(weights[n] * saturated(len(at), length, 0.7, 0.5) for n, at in places.items())
        score *= pow(sum(weights[term] for term in places) / self._findable, 0.25)
        for term, at in places.items():
            near = {place + step for place in places.get(term + 1, ()) for step in (-2, -1, 1, 2)}
            if not near.isdisjoint(at):
                score += _PAIR_WEIGHT * (weights[term] + weights[term + 1])
        for term, ids in self._matches.items():
            is_beside = bisect_left(ids, passage.id - 1) < bisect_left(ids, passage.id + 2)
            if is_beside and term not in places:
                score += _NEIGHBOUR_WEIGHT * weights[term]
        score *= _KIND_WEIGHTS.get(passage.kind, _NARRATION_WEIGHT if passage.is_narration else 1)
        return score if passage.session == top else score * _SUBAGENT_WEIGHT


def active_at(index: PassageIndex, hint: TimeHint, count: int) -> list[Ranked]:
    """Return the sessions of a time, newest first, for a question that names nothing else."""
    active = heapq.nlargest(
        count,
        (
            (each.started_at, each.session, number << PLACE_BITS)
            for number, each in index.sessions.items()
            if each.session == each.top and each.passages
            if each.started_at < hint.end and each.ended_at >= hint.start
        ),
    )
    return [Ranked(1, top, True, [(1, index.texts([key + 1])[0])]) for _, top, key in active]
