"""The list of sessions, and the messages in them that match a search."""

from __future__ import annotations

import re

from flask import Blueprint, render_template
from markupsafe import Markup

from agentlog_cli.web.asked import PAGE_ROWS, Asked
from agentlog_cli.web.panels import current_asked, macro, panel
from agentlog_query.labelling.results import session_labels
from agentlog_query.reports.dashboard import count_sessions
from agentlog_query.scoping.suggestions import suggest_filter
from agentlog_query.search import Hit, search, suggest_query
from agentlog_query.selection import Page, Selection
from agentlog_query.sessions import list_sessions, session_ids
from agentlog_query.usage.totals import session_usage
from agentlog_query.warehouse import Warehouse

routes = Blueprint("sessions", __name__)

_BEST_HITS = 5


@routes.get("/sessions")
def page() -> str:
    return render_template("sessions.html", asked=current_asked())


@panel("sessions")
def _sessions(warehouse: Warehouse, asked: Asked) -> Markup:
    has_words = any(not (term.field or term.negated) for term in asked.selection.terms())
    wants_hits = has_words and asked["show"] == "messages"
    limit, offset = (PAGE_ROWS, asked.offset) if wants_hits else (_BEST_HITS, 0)
    searched, hits = asked, None
    if has_words:
        searched, hits = search_as_typed(warehouse, asked, limit, offset)
    selection, completed = searched.selection, searched["q"] if searched is not asked else None
    if wants_hits and hits and hits.rows:
        return macro("session_list.html", "all_hits", asked, hits, completed)
    page = list_sessions(warehouse, selection, PAGE_ROWS, asked.offset)
    if not page.rows:
        return _nothing_found(warehouse, asked, has_words)
    ids = [session.session for session in page.rows]
    return macro(
        "session_list.html",
        "results",
        asked,
        page,
        total=count_sessions(warehouse, selection),
        usages=session_usage(warehouse, ids),
        labels={session_id: session_labels(warehouse, session_id) for session_id in ids},
        hits=hits if asked.page == 1 else None,
        completed=completed,
    )


def search_as_typed(
    warehouse: Warehouse, asked: Asked, limit: int, offset: int = 0, within: str | None = None
) -> tuple[Asked, Page[Hit]]:
    """Return what was searched for and its hits. A last word that finds nothing is half typed."""

    def find(wanted: Asked) -> Page[Hit]:
        selection = wanted.selection._replace(root=None, sessions=[within]) if within else None
        return search(warehouse, "", selection or wanted.selection, limit, offset)

    hits = find(asked)
    if not (hits.rows or offset) and re.search(r"(?:^|\s)\w{2,}$", asked["q"]):
        completed = asked.but(q=f"{asked['q']}*")
        if (more := find(completed)).rows:
            return completed, more
    return asked, hits


def _nothing_found(warehouse: Warehouse, asked: Asked, has_words: bool) -> Markup:
    if not session_ids(warehouse, Selection(asked.root), 1).rows:
        return macro("pieces.html", "welcome")
    near = suggest_filter(warehouse, asked.selection)
    if has_words and not near:
        respelled = suggest_query(warehouse, asked["q"], asked.selection._replace(query=""))
        near = [respelled] if respelled else []
    return macro("session_list.html", "no_match", asked, near)
