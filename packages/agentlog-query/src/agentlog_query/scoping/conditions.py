"""The WHERE conditions for a selection, and for each field of the filter language."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable

from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import DATE_FIELDS, Term, choice, exact_text
from agentlog_query.model.words import has_words, match_expression
from agentlog_query.selection import Selection
from agentlog_query.sqlite.shared_queries import REACTIONS, retry_loops
from agentlog_query.sqlite.sql_parts import (
    ALWAYS,
    Sql,
    all_of,
    any_of,
    repository_condition,
    select_values,
)
from agentlog_query.warehouse import Warehouse

# A chain is a session and all its subagents, and matches if any one of them does.
# `{}` selects the ids of the sessions that match.
_IN_CHAIN = "s.root_session_id IN (SELECT root_session_id FROM session WHERE id IN ({}))"
_HAS_PARENT = "EXISTS (SELECT 1 FROM turn WHERE session_id = s.id AND parent_turn_id NOTNULL)"
_HAS_MESSAGE = """EXISTS (SELECT 1 FROM session o JOIN message m ON m.session_id = o.id
    WHERE (o.id = s.id OR o.root_session_id = s.id) AND {})"""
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
    "script": f"s.origin = 'scripted' AND NOT {_HAS_PARENT}",
}
_HAS = {
    "failures": "SELECT session_id FROM tool_call WHERE status = 'error'",
    "spawned": "SELECT parent_session_id FROM link",
    "changes": "SELECT session_id FROM file_change",
    "retry": f"SELECT session_id FROM ({retry_loops('tool_call')})",
    "correction": f"""WITH messages AS (SELECT * FROM message), {REACTIONS}
        SELECT session_id FROM reactions WHERE reaction = 'correction'""",
}
_CAUSE = "SELECT session_id FROM labelled_call WHERE status = 'error' AND ? IN (cause, failure)"
_NEWEST_LABEL = """(SELECT value FROM label WHERE record_id = s.root_session_id AND name = ?
    ORDER BY labelled_at DESC LIMIT 1) IS ?"""
_TOOL = "SELECT session_id FROM tool_call WHERE lower(?) IN (lower(name), lower(bare_name), family)"


def session_condition(warehouse: Warehouse, selection: Selection) -> Sql:
    """Return the condition on `session s`. A session is in a date range if it was active in it."""
    return all_of([undated_condition(warehouse, selection), active_condition(selection)])


def undated_condition(
    warehouse: Warehouse, selection: Selection, without: Collection[str | None] = ()
) -> Sql:
    """Return the condition on `session s` for all but the dates and the fields in `without`."""
    terms = [term for term in selection.terms() if term.field not in (*without, *DATE_FIELDS)]
    conditions = [session_term(warehouse, term, selection) for term in terms]
    names_files = any(term.field == "file" and not term.negated for term in terms)
    named = [] if selection.sessions is None else [selection.sessions]
    if selection.commits:
        from agentlog_query.provenance.commits import sessions_behind

        named.append(sessions_behind(warehouse, selection.commits, selection.cwd))
    conditions += (select_values(ids).inside("s.root_session_id IN ({})") for ids in named)
    if not (selection.reaches_outside and (names_files or named)):
        conditions.append(repository_condition(selection.root))
    return all_of(conditions)


def request_condition(selection: Selection) -> Sql:
    """Return the condition on `message m` for the filter's `REQUEST_FIELDS`."""
    return all_of(_request_term(term) for term in selection.terms() if term.field in REQUEST_FIELDS)


def active_condition(selection: Selection) -> Sql:
    """Return the condition that `session s` was active within the selection's dates."""
    overlaps = time_condition(selection, "s.started_at", "s.ended_at")
    if overlaps == ALWAYS:
        return ALWAYS
    # A session that is resumed after weeks was not active in between.
    ends = (time_condition(selection, column) for column in ("s.started_at", "s.ended_at"))
    has_message = time_condition(selection, "m.created_at").inside(_HAS_MESSAGE)
    return all_of([overlaps, any_of([*ends, has_message])])


def time_condition(selection: Selection, start: str, end: str | None = None) -> Sql:
    """Return the condition that a row lies within the selection's dates, at least in part.

    `start` and `end` name its time columns. A row with no `end` is a single moment.
    """
    tests = {"since": f"{end or start} >= ?", "until": f"{start} < ?"}
    bounds = {"since": selection.since, "until": selection.until}
    conditions = [Sql(tests[name], (at,)) for name, at in bounds.items() if at is not None]
    conditions += (_time_term(t, tests[t.field]) for t in selection.terms() if t.field in tests)
    return all_of(conditions)


def session_term(warehouse: Warehouse, term: Term, selection: Selection) -> Sql:
    """Return the condition on `session s` for one term of a selection that is not a date."""
    if term.field == "file":
        # Following renames takes git and much of line tracing, which few reads need.
        from agentlog_query.provenance.file_filter import changed_file_condition

        changed = changed_file_condition(warehouse, term.values, selection.root, selection.cwd)
        joined = "SELECT o.id FROM file_change c JOIN session o ON o.id = c.session_id WHERE {}"
        conditions = [changed.inside(joined).inside(_IN_CHAIN)]
    elif term.field == "project":
        conditions = _each(term, lambda value: _project(value, selection.cwd))
    elif term.field == "user":
        conditions = _each(term, lambda value: _user(warehouse, value, selection.cwd))
    elif term.field == "by":
        conditions = [_started_by(warehouse, value, selection.cwd) for value in term.values]
    elif term.field in REQUEST_FIELDS:
        requests = _request_term(term._replace(negated=False))
        conditions = [
            requests.inside("SELECT session_id FROM message m WHERE {}").inside(_IN_CHAIN)
        ]
    else:
        conditions = _each(term, _SESSION_FIELDS[term.field])
    return _term_condition(term, conditions)


def _each(term: Term, loosely: Callable[[str], Sql]) -> list[Sql]:
    """Return a condition for each of a term's values."""
    column = _EXACT_COLUMNS.get(term.field)
    texts = ((typed, exact_text(typed) if column else None) for typed in term.values)
    return [
        loosely(typed) if text is None else Sql(f"ifnull({column}, '') = ?", (text,))
        for typed, text in texts
    ]


def _request_term(term: Term) -> Sql:
    """Return the condition on `message m` for a `model:` or `branch:` term."""
    return _term_condition(term, _each(term, REQUEST_FIELDS[term.field]))


def _time_term(term: Term, test: str) -> Sql:
    """Return the condition for a `since:` or `until:` term. `test` compares a column with `?`."""
    spans = map(parse_span, term.values)
    moments = (start if term.field == "since" else end for start, end in spans)
    return _term_condition(term, (Sql(test, (moment,)) for moment in moments))


def text_condition(text: str) -> Sql:
    """Return the condition on `part p` for one word or phrase."""
    if has_words(text):
        matching = "p.rowid IN (SELECT rowid FROM part_fts WHERE part_fts MATCH ?)"
        return Sql(matching, (match_expression([text]),))
    return Sql("instr(p.text, ?)", (text,))


def _term_condition(term: Term, value_conditions: Iterable[Sql]) -> Sql:
    condition = any_of(value_conditions)
    # NULL counts as no match: a session with no branch is not on the branch that was excluded.
    return condition.inside("NOT coalesce({}, 0)") if term.negated else condition


def _text(text: str) -> Sql:
    containing = text_condition(text).inside("SELECT session_id FROM part p WHERE {}")
    return any_of([Sql("instr(lower(s.title), lower(?))", (text,)), containing.inside(_IN_CHAIN)])


def _project(typed: str, cwd: str) -> Sql:
    """Match a project by its name, or by the end of its id or of a checkout's folder.

    A session also matches by the end of its own folder or origin.
    """
    if typed.startswith((".", "~")):
        typed = os.path.realpath(os.path.join(cwd, os.path.expanduser(typed)))
    ending = "/" + typed.replace("\\", "/").strip("/")

    def ends(*columns: str) -> Sql:
        text = "lower(substr('/' || replace({}, '\\', '/'), ?)) = lower(?)"
        return any_of(Sql(text.format(column), (-len(ending), ending)) for column in columns)

    return any_of(
        [
            ends("id", "name").inside("s.project IN (SELECT id FROM project WHERE {})"),
            ends("root").inside("s.project IN (SELECT project FROM checkout WHERE {})"),
            ends("s.repo_root", "s.project_dir", "s.remote"),
        ]
    )


def _user(warehouse: Warehouse, typed: str, cwd: str) -> Sql:
    from agentlog_query.people import user_condition

    return user_condition(warehouse, typed, os.path.abspath(cwd))


def _started_by(warehouse: Warehouse, typed: str, cwd: str) -> Sql:
    if (starter := choice("by", typed)) != "me":
        return Sql(_BY[starter])
    return all_of([Sql("s.origin = 'interactive'"), _user(warehouse, "me", cwd)])


def _harness(typed: str) -> Sql:
    return Sql("lower(s.harness) IN (?, ?)", (typed.lower(), typed.lower().removesuffix("-code")))


_SESSION_FIELDS: dict[str | None, Callable[[str], Sql]] = {
    None: _text,
    "harness": _harness,
    "agent": lambda typed: Sql("lower(?) IN (lower(s.agent), s.harness)", (typed,)),
    "tool": lambda typed: Sql(_TOOL, (typed,)).inside(_IN_CHAIN),
    "cause": lambda typed: Sql(_CAUSE, (choice("cause", typed),)).inside(_IN_CHAIN),
    "has": lambda typed: Sql(_HAS[choice("has", typed)]).inside(_IN_CHAIN),
    "goal": lambda typed: Sql(_NEWEST_LABEL, ("goal", choice("goal", typed))),
    "outcome": lambda typed: Sql(_NEWEST_LABEL, ("outcome", choice("outcome", typed))),
}
# The fields that a single request can match, whatever the rest of its session does.
REQUEST_FIELDS: dict[str | None, Callable[[str], Sql]] = {
    "model": lambda typed: Sql("instr(lower(m.model), lower(?))", (typed,)),
    "branch": lambda typed: Sql("m.git_branch = ? OR m.git_branch GLOB ?", (typed, typed)),
}
