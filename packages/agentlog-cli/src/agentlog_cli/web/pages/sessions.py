"""The list of sessions, and the messages in them that match a search."""

from __future__ import annotations

import re

from markupsafe import Markup

from agentlog_cli.render.matches import caveat
from agentlog_cli.web.panels import macro, panel
from agentlog_cli.web.params import PAGE_ROWS, PageParams
from agentlog_query import dashboard
from agentlog_query.history import History
from agentlog_query.search import Hit
from agentlog_query.selection import Page, Selection

_BEST_HITS = 5
_QUESTION_WORDS = 3


@panel("sessions")
def _sessions(history: History, params: PageParams) -> Markup:
    has_words = bool(params.selection.words())
    wants_hits = has_words and params["show"] == "messages"
    limit, offset = (PAGE_ROWS, params.offset) if wants_hits else (_BEST_HITS, 0)
    searched, hits = params, None
    if has_words:
        searched, hits = search_as_typed(history, params, limit, offset)
    selection, completed = searched.selection, searched["q"] if searched is not params else None
    if wants_hits and hits and hits.rows:
        return macro("session_list.html", "all_hits", params, hits, completed)
    page = history.sessions(selection, PAGE_ROWS, params.offset)
    recalled = _recalled(history, params, is_matched=bool(hits and hits.rows))
    if not page.rows:
        return recalled + _nothing_found(history, params, has_words, is_recalled=bool(recalled))
    ids = [session.session for session in page.rows]
    return recalled + macro(
        "session_list.html",
        "results",
        params,
        page,
        total=dashboard.count_sessions(history, selection),
        usages=history.session_usage(ids),
        labels={session_id: history.session_labels(session_id) for session_id in ids},
        people=history.people(params.root, ids),
        hits=hits if params.page == 1 else None,
        completed=completed,
    )


def _recalled(history: History, params: PageParams, *, is_matched: bool) -> Markup:
    """Return `recall`'s answer to a question, or to words that no single message has."""
    words = [word for word in params.selection.words() if any(map(str.isalnum, word))]
    if params.page > 1 or len(words) < (_QUESTION_WORDS if is_matched else 1):
        return Markup()
    found = history.recall("", params.selection, _BEST_HITS)
    if not found.page.rows:
        return Markup()
    people = history.people(params.root, (row.session for row in found.page.rows))
    return macro("session_list.html", "recalled", found, caveat(found), people)


def search_as_typed(
    history: History, params: PageParams, limit: int, offset: int = 0, within: str | None = None
) -> tuple[PageParams, Page[Hit]]:
    """Return the search that ran, and its hits. If none, retry with the last word as a prefix."""

    def find(wanted: PageParams) -> Page[Hit]:
        selection = wanted.selection._replace(root=None, sessions=[within]) if within else None
        return history.search("", selection or wanted.selection, limit, offset)

    hits = find(params)
    if not (hits.rows or offset) and re.search(r"(?:^|\s)\w{2,}$", params["q"]):
        completed = params.replace(q=f"{params['q']}*")
        if (more := find(completed)).rows:
            return completed, more
    return params, hits


def _nothing_found(
    history: History, params: PageParams, has_words: bool, *, is_recalled: bool
) -> Markup:
    if not history.session_ids(Selection(params.root), 1).rows:
        return macro("pieces.html", "welcome")
    near = history.suggest_filter(params.selection)
    if has_words and not near:
        respelled = history.suggest_query(params["q"], params.selection)
        near = [respelled] if respelled else []
    return (
        macro("session_list.html", "no_match", params, near)
        if near or not is_recalled
        else Markup()
    )
