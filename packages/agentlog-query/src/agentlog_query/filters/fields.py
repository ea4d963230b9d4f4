"""What each term of a filter asks of `session s`, and of `message m`."""

from __future__ import annotations

import os
from collections.abc import Callable

from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import Term
from agentlog_query.filters.values import choice
from agentlog_query.model.words import has_words, match_expression
from agentlog_query.provenance.paths import changed_file_condition
from agentlog_query.sqlite.sql_parts import Sql, any_of
from agentlog_query.warehouse import Warehouse

# The fields that a single request can meet or fail, apart from its session.
MESSAGE_FIELDS = ("model", "branch", "since", "until")

# What a subagent did counts for its whole chain. `{}` selects the ids of sessions.
_IN_CHAIN = "s.root_session_id IN (SELECT root_session_id FROM session WHERE id IN ({}))"
_HAS_PARENT = "EXISTS (SELECT 1 FROM turn WHERE session_id = s.id AND parent_turn_id NOTNULL)"
_BY = {
    "me": "s.origin = 'interactive'",
    "agent": f"s.origin = 'subagent' OR {_HAS_PARENT}",
    "script": f"s.origin = 'scripted' AND NOT {_HAS_PARENT}",
}
_HAS = {
    "failures": "SELECT session_id FROM tool_call WHERE status = 'error'",
    "spawned": "SELECT parent_session_id FROM link",
    "changes": "SELECT session_id FROM file_change",
}
_CAUSE = "SELECT session_id FROM labelled_call WHERE status = 'error' AND ? IN (cause, failure)"
_NEWEST_LABEL = """(SELECT value FROM label WHERE record_id = s.root_session_id AND name = ?
    ORDER BY labelled_at DESC LIMIT 1) IS ?"""
_TOOL = "SELECT session_id FROM tool_call WHERE lower(?) IN (lower(name), lower(bare_name), family)"


def session_term(warehouse: Warehouse, term: Term, root: str | None, cwd: str) -> Sql:
    """Return the condition on `session s` for one term."""
    if term.field == "file":
        changed = changed_file_condition(warehouse, term.values, root, cwd)
        joined = "SELECT o.id FROM file_change c JOIN session o ON o.id = c.session_id WHERE {}"
        condition = changed.inside(joined).inside(_IN_CHAIN)
    elif term.field == "project":
        condition = any_of(_project(value, cwd) for value in term.values)
    elif term.field in ("model", "branch"):
        messages = message_term(term._replace(negated=False))
        condition = messages.inside("SELECT session_id FROM message m WHERE {}").inside(_IN_CHAIN)
    else:
        condition = any_of(map(_SESSION_FIELDS[term.field], term.values))
    return _negated(condition) if term.negated else condition


def message_term(term: Term) -> Sql:
    """Return the condition on `message m` for a term of `MESSAGE_FIELDS`."""
    condition = any_of(map(_MESSAGE_FIELDS[str(term.field)], term.values))
    return _negated(condition) if term.negated else condition


def text_condition(text: str) -> Sql:
    """Return the condition on `part p` for one word or phrase."""
    if has_words(text):
        matching = "p.rowid IN (SELECT rowid FROM part_fts WHERE part_fts MATCH ?)"
        return Sql(matching, (match_expression([text]),))
    return Sql("instr(p.text, ?)", (text,))


def _negated(condition: Sql) -> Sql:
    # A session with no branch, say, is not on the branch that was excluded.
    return condition.inside("NOT coalesce({}, 0)")


def _text(text: str) -> Sql:
    said = text_condition(text).inside("SELECT session_id FROM part p WHERE {}")
    return any_of([Sql("instr(lower(s.title), lower(?))", (text,)), said.inside(_IN_CHAIN)])


def _project(typed: str, cwd: str) -> Sql:
    """A folder, its last components, or the same of the repository's origin."""
    if typed.startswith((".", "~")):
        typed = os.path.realpath(os.path.join(cwd, os.path.expanduser(typed)))
    ending = "/" + typed.replace("\\", "/").strip("/")
    return any_of(
        Sql(
            f"lower(substr('/' || replace(s.{column}, '\\', '/'), ?)) = lower(?)",
            (-len(ending), ending),
        )
        for column in ("repo_root", "project_dir", "remote")
    )


def _has(typed: str) -> Sql:
    if (value := choice("has", typed)) in _HAS:
        return Sql(_HAS[value]).inside(_IN_CHAIN)
    if value == "correction":
        from agentlog_query.reports.topics.interaction import REACTIONS

        corrected = f"""WITH messages AS (SELECT * FROM message), {REACTIONS}
            SELECT session_id FROM reactions WHERE reaction = 'correction'"""
        return Sql(corrected).inside(_IN_CHAIN)
    from agentlog_query.reports.calls import retry_loops

    return Sql(f"SELECT session_id FROM ({retry_loops('tool_call')})").inside(_IN_CHAIN)


def _harness(typed: str) -> Sql:
    return Sql("lower(s.harness) IN (?, ?)", (typed.lower(), typed.lower().removesuffix("-code")))


_SESSION_FIELDS: dict[str | None, Callable[[str], Sql]] = {
    None: _text,
    "harness": _harness,
    "agent": lambda typed: Sql("lower(?) IN (lower(s.agent), s.harness)", (typed,)),
    "tool": lambda typed: Sql(_TOOL, (typed,)).inside(_IN_CHAIN),
    "cause": lambda typed: Sql(_CAUSE, (choice("cause", typed),)).inside(_IN_CHAIN),
    "by": lambda typed: Sql(_BY[choice("by", typed)]),
    "has": _has,
    "goal": lambda typed: Sql(_NEWEST_LABEL, ("goal", choice("goal", typed))),
    "outcome": lambda typed: Sql(_NEWEST_LABEL, ("outcome", choice("outcome", typed))),
    "since": lambda typed: Sql("s.ended_at >= ?", (parse_span(typed)[0],)),
    "until": lambda typed: Sql("s.started_at < ?", (parse_span(typed)[1],)),
}
_MESSAGE_FIELDS: dict[str, Callable[[str], Sql]] = {
    "model": lambda typed: Sql("instr(lower(m.model), lower(?))", (typed,)),
    "branch": lambda typed: Sql("m.git_branch = ? OR m.git_branch GLOB ?", (typed, typed)),
    "since": lambda typed: Sql("m.created_at >= ?", (parse_span(typed)[0],)),
    "until": lambda typed: Sql("m.created_at < ?", (parse_span(typed)[1],)),
}
