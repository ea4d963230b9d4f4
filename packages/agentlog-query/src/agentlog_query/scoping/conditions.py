"""The WHERE conditions for a selection, and for each field of the filter language."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable

from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import DATE_FIELDS, Term, choice, exact_text
from agentlog_query.selection import Selection
from agentlog_query.sqlite.shared_queries import REACTIONS, retry_loops
from agentlog_query.sqlite.sql_parts import (
    ALWAYS,
    Sql,
    all_of,
    any_of,
)
from agentlog_query.store import Store
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.paths import on_disk

# A chain is a session and all its subagents, and matches if any one of them does.
# `{}` selects the ids of the sessions that match.
IN_CHAIN = "s.root_session_id IN (SELECT root_session_id FROM session WHERE id IN ({}))"
_HAS_PARENT = "s.id IN (SELECT session_id FROM turn WHERE parent_turn_id IS NOT NULL)"
# The fields that a single request can match, whatever the rest of its session does.
REQUEST_FIELDS = ("model", "branch")
# What `field:=value` compares.
_EXACT_COLUMNS: dict[str | None, str] = {
    "harness": "s.harness",
    "project": "s.project",
    "user": "coalesce(s.user, s.user_name)",
    "model": "m.model",
    "branch": "m.git_branch",
}
_BY = {
    "agent": f"s.origin = 'subagent' OR {_HAS_PARENT}",
    "script": f"s.origin = 'scripted' AND NOT ({_HAS_PARENT})",
}
_HAS = {
    "failures": "SELECT session_id FROM tool_call WHERE status = 'error'",
    "spawned": "SELECT parent_session_id FROM link",
    "changes": "SELECT session_id FROM file_change",
    "retry": f"SELECT session_id FROM ({retry_loops('tool_call')})",
    "correction": f"""WITH messages AS (SELECT * FROM message), {REACTIONS}
        SELECT session_id FROM reactions WHERE reaction = 'correction'""",
}
_CAUSE = """SELECT session_id FROM labelled_call
    WHERE status = 'error' AND (cause = ? OR failure = ?)"""
_NEWEST_LABEL = """(SELECT value FROM label WHERE record_id = s.root_session_id AND name = ?
    ORDER BY labelled_at DESC LIMIT 1) IS ?"""
_TOOL = """SELECT session_id FROM tool_call
    WHERE lower(name) = lower(?) OR lower(bare_name) = lower(?) OR family = lower(?)"""


def session_condition(store: Store, selection: Selection) -> Sql:
    """Return the condition on `session s`. A session is in a date range if it was active in it."""
    return all_of([undated_condition(store, selection), active_condition(store, selection)])


def undated_condition(
    store: Store, selection: Selection, without: Collection[str | None] = ()
) -> Sql:
    """Return the condition on `session s` for all but the dates and the fields in `without`."""
    terms = [term for term in selection.terms() if term.field not in (*without, *DATE_FIELDS)]
    conditions = [session_term(store, term, selection) for term in terms]
    names_files = any(term.field == "file" and not term.negated for term in terms)
    named = [] if selection.sessions is None else [selection.sessions]
    if selection.commits:
        from agentlog_query.provenance.commits import sessions_behind

        named.append(sessions_behind(_local(store), selection.commits, selection.cwd))
    conditions += (store.select_values(ids).inside("s.root_session_id IN ({})") for ids in named)
    if not (selection.reaches_outside and (names_files or named)):
        conditions.append(store.in_project(selection.root))
    return all_of(conditions)


def request_condition(store: Store, selection: Selection) -> Sql:
    """Return the condition on `message m` for the filter's `REQUEST_FIELDS`."""
    return all_of(_request_term(store, t) for t in selection.terms() if t.field in REQUEST_FIELDS)


def active_condition(store: Store, selection: Selection) -> Sql:
    """Return the condition that `session s` was active within the selection's dates."""
    overlaps = time_condition(selection, "s.started_at", "s.ended_at")
    if overlaps == ALWAYS:
        return ALWAYS
    # A session that is resumed after weeks was not active in between.
    ends = any_of(time_condition(selection, column) for column in ("s.started_at", "s.ended_at"))
    spanning = all_of([overlaps, ends.inside("NOT {}")])
    has_message = store.has_message(time_condition(selection, "m.created_at"), spanning)
    return all_of([overlaps, any_of([ends, has_message])])


def time_condition(selection: Selection, start: str, end: str | None = None) -> Sql:
    """Return the condition that a row lies within the selection's dates, at least in part.

    `start` and `end` name its time columns. A row with no `end` is a single moment.
    """
    tests = {"since": f"{end or start} >= ?", "until": f"{start} < ?"}
    bounds = {"since": selection.since, "until": selection.until}
    conditions = [Sql(tests[name], (at,)) for name, at in bounds.items() if at is not None]
    conditions += (_time_term(t, tests[t.field]) for t in selection.terms() if t.field in tests)
    return all_of(conditions)


def session_term(store: Store, term: Term, selection: Selection) -> Sql:
    """Return the condition on `session s` for one term of a selection that is not a date."""
    if term.field in REQUEST_FIELDS:
        requests = _request_term(store, term._replace(negated=False))
        sessions = requests.inside("SELECT session_id FROM message m WHERE {}")
        return _term_condition(term, [sessions.inside(IN_CHAIN)])

    def condition(typed: str) -> Sql:
        own = store.own_condition(term.field, typed, selection)
        return own or _session_value(store, term.field, typed, selection)

    return _term_condition(term, _each(term, condition))


def _session_value(store: Store, field: str | None, typed: str, selection: Selection) -> Sql:
    if field == "file":
        # Following renames takes git and much of line tracing, which few reads need.
        from agentlog_query.provenance.file_filter import changed_file_condition

        changed = changed_file_condition(_local(store), typed, selection.root, selection.cwd)
        joined = "SELECT o.id FROM file_change c JOIN session o ON o.id = c.session_id WHERE {}"
        return changed.inside(joined).inside(IN_CHAIN)
    if field == "project":
        return _project(typed, selection.cwd)
    if field == "user":
        return _user(store, typed, selection)
    if field == "by":
        return _started_by(store, typed, selection)
    return _SESSION_FIELDS[field](typed) if field else _text(store, typed)


def _local(store: Store) -> Warehouse:
    """Another store has its own conditions for files, and turns commits into sessions first."""
    assert isinstance(store, Warehouse)
    return store


def _each(term: Term, loosely: Callable[[str], Sql]) -> list[Sql]:
    """Return a condition for each of a term's values."""
    column = _EXACT_COLUMNS.get(term.field)
    texts = ((typed, exact_text(typed) if column else None) for typed in term.values)
    return [
        loosely(typed) if text is None else Sql(f"coalesce({column}, '') = ?", (text,))
        for typed, text in texts
    ]


def _request_term(store: Store, term: Term) -> Sql:
    """Return the condition on `message m` for a `model:` or `branch:` term."""

    def loosely(typed: str) -> Sql:
        if term.field == "model":
            return Sql("instr(lower(m.model), lower(?)) > 0", (typed,))
        return any_of([Sql("m.git_branch = ?", (typed,)), store.fits_glob("git_branch", typed)])

    return _term_condition(term, _each(term, loosely))


def _time_term(term: Term, test: str) -> Sql:
    """Return the condition for a `since:` or `until:` term. `test` compares a column with `?`."""
    spans = map(parse_span, term.values)
    moments = (start if term.field == "since" else end for start, end in spans)
    return _term_condition(term, (Sql(test, (moment,)) for moment in moments))


def _term_condition(term: Term, value_conditions: Iterable[Sql]) -> Sql:
    condition = any_of(value_conditions)
    # NULL counts as no match: a session with no branch is not on the branch that was excluded.
    return condition.inside("NOT coalesce({}, 0)") if term.negated else condition


def _text(store: Store, text: str) -> Sql:
    in_title = Sql("instr(lower(s.title), lower(?)) > 0", (text,))
    return any_of([in_title, store.sessions_with_text(text).inside(IN_CHAIN)])


def _project(typed: str, cwd: str) -> Sql:
    """Match a project by its name, or by the end of its id or of a checkout's folder."""
    if typed.startswith((".", "~")):
        typed = on_disk(os.path.join(cwd, os.path.expanduser(typed)))
    checkouts = _ends_with(typed, "root").inside("SELECT project FROM checkout WHERE {}")
    return any_of([named_project(typed), checkouts.inside("s.project IN ({})")])


def named_project(typed: str) -> Sql:
    """Match a project by its name or the end of its id, and a session by its folder or origin."""
    projects = _ends_with(typed, "id", "name").inside("SELECT id FROM project WHERE {}")
    own = _ends_with(typed, "s.repo_root", "s.project_dir", "s.remote")
    return any_of([projects.inside("s.project IN ({})"), own])


def _ends_with(typed: str, *columns: str) -> Sql:
    ending = "/" + typed.replace("\\", "/").strip("/")
    text = "lower(substr('/' || replace({}, ?, '/'), -length(?))) = lower(?)"
    return any_of(Sql(text.format(column), ("\\", ending, ending)) for column in columns)


def _user(store: Store, typed: str, selection: Selection) -> Sql:
    from agentlog_query.people import user_condition

    own = store.own_condition("user", typed, selection)
    return own or user_condition(store, typed, os.path.abspath(selection.cwd))


def _started_by(store: Store, typed: str, selection: Selection) -> Sql:
    if (starter := choice("by", typed)) != "me":
        return Sql(_BY[starter])
    return all_of([Sql("s.origin = 'interactive'"), _user(store, "me", selection)])


def _harness(typed: str) -> Sql:
    return Sql("lower(s.harness) IN (?, ?)", (typed.lower(), typed.lower().removesuffix("-code")))


_SESSION_FIELDS: dict[str, Callable[[str], Sql]] = {
    "harness": _harness,
    "agent": lambda typed: Sql("lower(s.agent) = lower(?) OR s.harness = lower(?)", (typed,) * 2),
    "tool": lambda typed: Sql(_TOOL, (typed,) * 3).inside(IN_CHAIN),
    "cause": lambda typed: Sql(_CAUSE, (choice("cause", typed),) * 2).inside(IN_CHAIN),
    "has": lambda typed: Sql(_HAS[choice("has", typed)]).inside(IN_CHAIN),
    "goal": lambda typed: Sql(_NEWEST_LABEL, ("goal", choice("goal", typed))),
    "outcome": lambda typed: Sql(_NEWEST_LABEL, ("outcome", choice("outcome", typed))),
}
