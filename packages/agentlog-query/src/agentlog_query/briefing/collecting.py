"""Reading all that could go into a brief."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from agentlog_query.briefing.checks import Doubts, is_newer, last_checks
from agentlog_query.briefing.contents import Brief, ChangedFile, Published, SessionBrief, Work
from agentlog_query.briefing.fitting import most_sessions
from agentlog_query.briefing.plans import latest_plan, open_todos
from agentlog_query.briefing.scope import (
    Span,
    selected_sessions,
    span_behind_commits,
    span_of_dates,
)
from agentlog_query.briefing.turns import Exchange, exchange_at, read_exchanges, what_was_said
from agentlog_query.briefing.work import Activity, most_changed_first, read_activity, with_subjects
from agentlog_query.conversation import count_turns
from agentlog_query.model.texts import title_from_prompt
from agentlog_query.people import people_to_show
from agentlog_query.provenance.reasons import is_go_ahead
from agentlog_query.selection import Selection
from agentlog_query.sessions import describe_session, with_subagents
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.usage.totals import UsageTotals, usage_in_shares
from agentlog_query.warehouse import Warehouse

if TYPE_CHECKING:
    from agentlog_query.provenance.commits import CommitRange

_MESSAGES = """
    SELECT min(created_at), max(completed_at), count(*) FROM message WHERE session_id IN ({})
        AND created_at >= ? AND created_at < ? AND actor IN ('user', 'assistant')
"""
_BRANCH = """
    SELECT git_branch FROM message WHERE session_id = ? AND created_at <= ? AND git_branch NOTNULL
    ORDER BY seq DESC LIMIT 1
"""
_FORKED_FROM = """
    SELECT short_id FROM copied_history h JOIN session s ON s.id = h.origin_id
    WHERE h.session_id = ? ORDER BY s.started_at DESC
"""
_LAST_CALL = """
    SELECT name || ' ' || ifnull(subject, '') FROM labelled_call
    WHERE session_id = ? AND started_at >= ? AND started_at < ? ORDER BY started_at DESC LIMIT 1
"""
_TITLE_SOURCE = "SELECT title_source FROM session WHERE id = ?"
_FOLDER = "SELECT coalesce(worktree, repo_root) FROM session WHERE id = ?"
_CHANGE_BY_OTHERS = """
    SELECT 1 FROM session own CROSS JOIN session s ON s.repo_root = own.repo_root
        AND s.worktree IS own.worktree AND s.root_session_id != own.root_session_id
        AND s.last_record_at > ?2 AND s.started_at < ?3
    CROSS JOIN file_change c ON c.session_id = s.id AND c.at > ?2 AND c.at < ?3
        AND substr(c.path, 1, 1) != '/'
    WHERE own.id = ?1 LIMIT 1
"""
_NEWER_ON_DISK = "files on disk are newer"


class _Messages(NamedTuple):
    started_at: int
    ended_at: int
    number: int


class _Session(NamedTuple):
    """A session's rows within its span. `ids` are its own and then its subagents'."""

    ids: list[str]
    span: Span
    exchanges: list[Exchange]
    activity: Activity
    is_whole: bool


def collect_brief(
    warehouse: Warehouse,
    selection: Selection,
    max_chars: int,
    topic: str = "",
    ids: list[str] | None = None,
) -> Brief | None:
    """Return all that a brief could say, for `fit` to cut down; None if nothing is selected.

    Dates keep only what happened within them, and commits only the turns that led to them. No more
    sessions are read than `max_chars` could list. Turns about `topic`, or about the filter's words,
    get more room. `ids` are the selected sessions, if another store has selected them.
    """
    dates, most, commits = span_of_dates(selection), most_sessions(max_chars), None
    if selection.commits:
        from agentlog_query.provenance.commits import commit_range

        commits = commit_range(warehouse, selection.commits, selection.cwd)
    ids = selected_sessions(warehouse, selection, commits) if ids is None else ids
    read = {each: _read(warehouse, each, dates, commits) for each in ids} if commits else {}
    spans = {each: read[each].span if commits else dates for each in ids}
    messages = {each: _messages(warehouse, each, span) for each, span in spans.items()}
    spans = {each: span for each, span in spans.items() if messages[each].number}
    if not spans:
        return None
    usage, total = usage_in_shares(warehouse, _shares(warehouse, [*spans], dates, commits))
    # The sessions with the most changes in the commits, or else messages, get the most room.
    changes = Counter(change.top_session for change in (commits.changes if commits else ()))
    ranked = sorted(spans, key=lambda each: (-changes[each], -messages[each].number))
    briefs, topic = [], " ".join((topic, *selection.words()))
    people = people_to_show(warehouse, selection.root, ranked[:most])
    for rank, each in enumerate(ranked[:most]):
        session = read.get(each) or _read(warehouse, each, dates, None)
        work = Work([], [], [], []) if commits else _own_work(warehouse, session, selection.root)
        brief = _session_brief(warehouse, session, messages[each], work, usage[each], topic)
        weight = 1 / (1 + rank / (3 if commits else 12))
        briefs.append(brief._replace(weight=weight, person=people.get(each)))
    return Brief(
        sorted(briefs, key=lambda brief: brief.started_at),
        len(spans),
        min(messages[each].started_at for each in spans),
        max(messages[each].ended_at for each in spans),
        total,
        commits and _work_in_commits(commits, [read[each] for each in spans]),
    )


def _shares(
    warehouse: Warehouse, sessions: list[str], dates: Span, commits: CommitRange | None
) -> dict[str, list[tuple[float, float, float]]]:
    """Return what counts of each session's cost. Commits get what `usage --commit` gives them."""
    if not commits:
        return {each: [(*dates, 1)] for each in sessions}
    from agentlog_query.provenance.shares import session_shares

    shares = session_shares(warehouse, commits)
    return {
        each: [
            (max(a, dates.since), min(b, dates.until), part) for a, b, part in shares.get(each, ())
        ]
        for each in sessions
    }


def _messages(warehouse: Warehouse, session_id: str, span: Span) -> _Messages:
    query = select_values(with_subagents(warehouse, session_id)).inside(_MESSAGES)
    return _Messages._make(warehouse.db.execute(query.text, (*query.parameters, *span)).fetchone())


def _read(
    warehouse: Warehouse, session_id: str, span: Span, commits: CommitRange | None
) -> _Session:
    ids = with_subagents(warehouse, session_id)
    activity = read_activity(warehouse, ids, warehouse.value(_FOLDER, (session_id,)))
    exchanges = read_exchanges(warehouse, session_id, span.until)
    for change in activity.between(-inf, span.until).changes:
        exchange_at(exchanges, change.at).changed_files = True
    if commits:
        since, until = span_behind_commits(session_id, exchanges, activity, commits)
        span = Span(max(since, span.since), min(until, span.until))
    within = [e for e in exchanges if e.at < span.until and max(e.at, e.active_at) >= span.since]
    is_whole = within == exchanges and within[-1].turn >= count_turns(warehouse, session_id) - 1
    return _Session(ids, span, within or exchanges[-1:], activity.between(*span), is_whole)


def _own_work(warehouse: Warehouse, session: _Session, root: str | None) -> Work:
    activity, session_id, until = session.activity, session.ids[0], session.span.until
    files = activity.files()
    folder = warehouse.value(f"{_FOLDER} AND NOT is_received", (session_id,))

    def was_changed_by_others(at: int) -> bool:
        return bool(warehouse.value(_CHANGE_BY_OTHERS, (session_id, at, until)))

    doubts: Doubts = {
        "another session changed files afterwards": was_changed_by_others,
        # Files as they are now say nothing of an earlier day.
        _NEWER_ON_DISK: partial(
            is_newer, folder if until == inf else None, [f.file for f in files]
        ),
    }
    commits = with_subjects(activity.published("commit"), root or folder)
    return Work(files, commits, activity.published("pull_request"), last_checks(activity, doubts))


def _work_in_commits(commits: CommitRange, sessions: Sequence[_Session]) -> Work:
    """Files and commits are git's, since the sessions may have made only some, or more."""
    activity = Activity([], [], [])
    for session in sessions:
        activity.calls.extend(session.activity.calls)
        activity.changes.extend(session.activity.changes)
        activity.events.extend(session.activity.events)
    doubts: Doubts = {
        "a commit without logged changes came afterwards": lambda at: commits.unlogged_at > at,
        _NEWER_ON_DISK: partial(
            is_newer, commits.top if commits.has_head else None, [f.path for f in commits.files]
        ),
    }
    return Work(
        most_changed_first(map(ChangedFile._make, commits.files)),
        [Published(each.id[:7], each.subject) for each in commits.commits if not each.is_merge],
        activity.published("pull_request"),
        last_checks(activity, doubts),
    )


def _session_brief(
    warehouse: Warehouse,
    session: _Session,
    messages: _Messages,
    work: Work,
    usage: UsageTotals,
    topic: str,
) -> SessionBrief:
    session_id, exchanges, span = session.ids[0], session.exchanges, session.span
    info, last = describe_session(warehouse, session_id), exchanges[-1]
    plan = latest_plan(warehouse, session_id, exchanges, *span)
    asked, conversation, last_word = what_was_said(exchanges, span.since, plan and plan.text, topic)
    ending = "interrupted" if last.was_stopped else None if last.ends_with_reply else "unfinished"
    title = info.title
    if warehouse.value(_TITLE_SOURCE, (session_id,)) == "prompt":
        # The first prompt may be a greeting, or lie before the span and be about something else.
        prompts = (e.prompt for e in exchanges if e.at >= span.since and not e.is_small_talk)
        telling = (text for text in prompts if text and not is_go_ahead(text))
        title = next(map(title_from_prompt, telling), title)
    last_turn = (session_id, max(last.at, span.since), span.until)
    return SessionBrief(
        session=session_id,
        short_id=info.short_id,
        agent=info.agent,
        title=title,
        user=info.user,
        person=None,
        project=info.project_name,
        branch=warehouse.value(_BRANCH, (session_id, messages.ended_at)),
        continues=warehouse.value(_FORKED_FROM, (session_id,)),
        started_at=messages.started_at,
        ended_at=messages.ended_at,
        first_turn=exchanges[0].turn,
        last_turn=last.turn,
        is_whole=session.is_whole,
        asked=asked,
        plan=plan,
        conversation=conversation,
        work=work,
        todos=open_todos(warehouse, session.ids, *span),
        last_word=last_word,
        ending=ending,
        last_call=warehouse.value(_LAST_CALL, last_turn) if ending else None,
        usage=usage,
    )
