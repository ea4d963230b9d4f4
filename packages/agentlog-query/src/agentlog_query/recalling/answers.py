"""`recall`: the sessions that best answer a question, each with the passages that do."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from functools import partial
from math import inf
from typing import NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.recalling.excerpts import choose_passages, snippets
from agentlog_query.recalling.ranking import Ranked, Ranking, active_at
from agentlog_query.recalling.searched_passages import SearchedPassages
from agentlog_query.recalling.stored_passages import StoredPassages
from agentlog_query.recalling.time_hints import take_time_hint
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.terms.question import (
    QuestionTerm,
    exact_query,
    has_subject,
    question_terms,
    respellings,
    split_question,
)
from agentlog_query.warehouse import Warehouse

_MAX_RESPELLED_WORDS = 3
# If none of this many is close, nothing is.
_JUDGED_SESSIONS = 5


class Excerpt(NamedTuple):
    """A line of a passage. `highlights` are the (start, end) of the question's words in it."""

    # The session that it is from, which may be a subagent.
    session: str
    message: str
    at: int
    kind: str
    snippet: str
    highlights: list[tuple[int, int]]


class Recalled(NamedTuple):
    """A session that may answer. Unless it `is_close`, it lacks much of the question."""

    session: str
    short_id: str
    agent: str
    title: str | None
    user: str | None
    user_name: str | None
    repo_root: str | None
    project_name: str | None
    started_at: int
    is_close: bool
    passages: list[Excerpt]


class Recollection(NamedTuple):
    page: Page[Recalled]
    # False if nothing is really close, and the sessions are only the nearest.
    is_close: bool
    # What each word that no session has was taken to mean.
    respelled: dict[str, str]


def recall(
    warehouse: Warehouse,
    question: str,
    selection: Selection = EVERYTHING,
    limit: int = 5,
    *,
    from_agent: bool = False,
) -> Recollection:
    """Return the sessions that best answer a question, best first.

    `question` may hold filters, and adds to the query of `selection`. The turn that is asking is
    left out; `from_agent` says that there is sure to be one.
    """
    with warehouse.reading():
        open_index = partial(StoredPassages, warehouse, from_agent=from_agent)
        return answer(open_index, question, selection, limit)


def answer(
    open_index: Callable[[Selection], SearchedPassages],
    question: str,
    selection: Selection,
    limit: int,
) -> Recollection:
    """Do `recall` on any store's passages."""
    text, filters = split_question(f"{selection.query} {question}")
    selection = selection._replace(query=filters)
    timeless, hint = take_time_hint(text, date.today())
    terms = question_terms(timeless)
    if not (terms or hint):
        raise QueryError("there is nothing to recall; ask a question, or give a few words")
    index = open_index(selection)
    count = max(limit + 1, _JUDGED_SESSIONS) if limit else len(index.sessions)
    if hint and not has_subject(terms):
        rows = _with_excerpts(index, active_at(index, hint, count), [], [])
        return Recollection(Page(rows, limit), bool(rows), {})
    terms = _respelled(index, terms)
    ranking = Ranking(index, terms, hint)
    best = ranking.best(count)
    is_close = any(each.is_close for each in best[:_JUDGED_SESSIONS])
    rows = [] if is_close else _exact_matches(index, text, selection)
    exact = {row.session for row in rows}
    nearest = [each for each in best if each.session not in exact]
    rows += _with_excerpts(index, nearest, terms, ranking.weights)
    respelled = {term.typed: term.word for term in terms if term.typed}
    return Recollection(Page(rows, limit), is_close or bool(exact), respelled)


def _respelled(index: SearchedPassages, terms: list[QuestionTerm]) -> list[QuestionTerm]:
    """Replace each word that was never logged with the commonest one that is a typo away."""
    unknown = [term for term in terms if not index.frequency(term)]
    replaced = {}
    for term in unknown[:_MAX_RESPELLED_WORDS]:
        if index.logged_words([term.word]):
            continue
        for words in respellings(term.word):
            known = index.with_known_stems(words)
            near = [t for word in index.logged_words(known) or known for t in question_terms(word)]
            # Only a word in scope, or the answer would give away one of another project's.
            by_frequency = sorted(near, key=index.frequency, reverse=True)
            if meant := next(filter(index.matches, by_frequency), None):
                replaced[term.word] = meant._replace(typed=term.word)
                break
    return [replaced.get(term.word, term) for term in terms]


def _with_excerpts(
    index: SearchedPassages,
    best: list[Ranked],
    terms: list[QuestionTerm],
    weights: list[float],
) -> list[Recalled]:
    chosen = [choose_passages(each.passages, index.conclusion_of) for each in best]
    stems = {stem: number for number, term in enumerate(terms) for stem in term.forms}
    lines = iter(snippets([p.text for passages in chosen for p in passages], stems, weights))
    excerpts = (
        [Excerpt(p.session, p.message, p.at, p.kind, *next(lines)) for p in passages]
        for passages in chosen
    )
    rows = index.describe([each.session for each in best])
    return [Recalled._make((*row, each.is_close, next(excerpts))) for row, each in zip(rows, best)]


def _exact_matches(index: SearchedPassages, question: str, selection: Selection) -> list[Recalled]:
    """Find the words where no passage reaches, as in the code of an edit or in a tool's output."""
    tops = {each.session: each.top for each in index.sessions.values()}
    found: dict[str, Excerpt] = {}
    for hit in index.search(query, selection).rows if (query := exact_query(question)) else ():
        if (top := tops.get(hit.session)) and hit.at < index.asking_since.get(hit.session, inf):
            kind = {"user": "prompt", "assistant": "reply"}.get(hit.kind, hit.kind)
            excerpt = Excerpt(hit.session, hit.message, hit.at, kind, hit.snippet, hit.highlights)
            found.setdefault(top, excerpt)
    rows = index.describe(list(found))
    return [Recalled._make((*row, True, [each])) for row, each in zip(rows, found.values())]
