"""Which sessions a brief is about, and which part of each."""

from __future__ import annotations

import re
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from agentlog_query.briefing.turns import Exchange, exchange_at
from agentlog_query.briefing.work import Activity
from agentlog_query.errors import NotFoundError
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import DATE_FIELDS, Term, written
from agentlog_query.selection import Selection
from agentlog_query.sessions import find_session, find_session_within, session_ids, top_session
from agentlog_query.store import Store

if TYPE_CHECKING:
    from agentlog_query.provenance.commits import CommitRange

# A word like this is a session id even if no session has it.
_LOOKS_LIKE_ID = re.compile(r"(?=.*\d)(?:\w+:)?[0-9a-f-]{6,}").fullmatch
# A short word such as "add" or "face" is too likely to begin some id by chance.
_MAY_BE_ID = re.compile(r".{8}|.*\d").match


class Span(NamedTuple):
    """In epoch ms, `until` excluded."""

    since: float = -inf
    until: float = inf


def selected_sessions(store: Store, selection: Selection, commits: CommitRange | None) -> list[str]:
    """Words of the filter that are session ids name those sessions. No filter means the newest."""
    terms = selection._replace(files=()).terms()
    named = {term: _named_session(store, term, selection) for term in terms}
    tops = {each: top_session(store, each) for each in named.values() if each}
    query = " ".join(written(term) for term in terms if not named[term])
    only = commits.sessions if commits else [*tops.values()] or None
    selection = selection._replace(query=query, sessions=only, commits=())
    ids = session_ids(store, selection, limit=int(only is None and not selection.terms())).rows
    listed = set(ids)
    if tops:
        return [each for each, top in tops.items() if each in listed or top in listed]
    # A subagent's work is told with that of its session, if that is selected too.
    return [s for s in ids if (top := top_session(store, s)) == s or top not in listed]


def span_of_dates(selection: Selection) -> Span:
    starts, ends = [selection.since or -inf], [selection.until or inf]
    for term in selection.terms():
        if term.field in DATE_FIELDS:
            spans, is_start = map(parse_span, term.values), term.field == "since"
            at = min(span[0] for span in spans) if is_start else max(span[1] for span in spans)
            (starts if is_start != term.negated else ends).append(at)
    return Span(max(starts), min(ends))


def span_behind_commits(
    session_id: str, exchanges: list[Exchange], activity: Activity, commits: CommitRange
) -> Span:
    """Return the part of a session that led to some commits, without its work on anything else.

    It starts after the last turn that committed or changed something else. It ends with the last
    turn that tested or published the changes before anything else was changed.
    """

    def start_of_exchange(at: int) -> int:
        return exchange_at(exchanges, at).at

    held = [start_of_exchange(c.at) for c in commits.changes if c.top_session == session_id]
    held = held or [start_of_exchange(at) for top, at in commits.made if top == session_id]
    if not held:
        return Span()
    paths = tuple(file.path for file in commits.files)
    related = {start_of_exchange(c.at) for c in activity.changes if c.file.endswith(paths)}
    actions = [(start_of_exchange(c.started_at), a) for c in activity.calls for a in c.actions]
    published = {at for at, action in actions if action.makes}
    checked = {at for at, action in actions if action.is_check}
    first, last, since, until = min(held), max(held), -inf, inf
    for each, following in zip(exchanges, exchanges[1:]):
        is_other_work = each.at in published or (each.changed_files and each.at not in related)
        if each.at < first and is_other_work:
            since = following.at
    for each in (each for each in exchanges if each.at > last):
        if each.changed_files:
            return Span(since, min(until, each.at))
        until = inf if each.at in published or each.at in checked else min(until, each.at)
    return Span(since, until)


def _named_session(store: Store, term: Term, selection: Selection) -> str | None:
    if term.field or term.negated or not _MAY_BE_ID(term.values[0]):
        return None
    find = find_session if selection.reaches_outside else find_session_within
    try:
        return find(store, term.values[0], selection.root)
    except NotFoundError:
        if _LOOKS_LIKE_ID(term.values[0]):
            raise
        return None
