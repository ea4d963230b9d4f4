"""The labels that need no model: `purpose`, `cause`, `failure`, `recovery` and `initiator`."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache

from agentlog_query.model.label_values import CHECK, TEST
from agentlog_query.model.purposes import purpose_of, step_purpose
from agentlog_query.sqlite.derived.activity import Call, Turn
from agentlog_query.sqlite.states import RULES_VERSION
from agentlog_writer.privacy.outcomes import REAL_RESULT, failure_cause
from agentlog_writer.privacy.shell_steps import shell_steps

# The record's own time stands for `labelled_at`, so that a rebuild gives the same rows.
_INSERT = f"INSERT OR REPLACE INTO label VALUES (?, ?, 'rules', {RULES_VERSION}, ?, ?, ?)"
# By the calls' ids, not by their prefix: a subagent's id can begin with its parent's.
_DELETE_CALL_LABELS = """
    DELETE FROM label WHERE labeller = 'rules' AND record_type = 'tool_call'
        AND record_id IN (SELECT id FROM tool_call WHERE session_id = ?)
"""
_DELETE_SESSION_LABELS = """
    DELETE FROM label WHERE record_id = ? AND labeller = 'rules' AND record_type = 'session'
"""
_INITIATOR = f"""
    INSERT OR REPLACE INTO label SELECT 'session', id, 'rules', {RULES_VERSION}, 'initiator',
        CASE origin WHEN 'interactive' THEN 'human' ELSE 'agent' END, started_at
    FROM session WHERE id = ?
"""
_UNEXPLAINED_OUTPUT = """
    SELECT c.id, p.text FROM part p JOIN tool_call c ON c.id = p.tool_call_id
    WHERE p.session_id = ? AND p.kind = 'tool_result' AND c.status = 'error'
        AND c.logged_cause ISNULL
"""
_FAILURE_BY_CAUSE = {
    REAL_RESULT: REAL_RESULT,
    "rejected": "none",
    "aborted": "none",
    "timeout": "timeout",
    "auth": "permission",
    "invalid call": "command mistake",
    "missing target": "command mistake",
    "edit mismatch": "command mistake",
}
# The shell's own exit codes, and those of `timeout` and of Ctrl+C.
_CAUSE_BY_EXIT_CODE = {124: "timeout", 126: "environment", 127: "environment", 130: "aborted"}
# For these, exit code 1 is the answer "no".
_ASKERS = ("grep", "egrep", "fgrep", "rg", "ag", "diff", "cmp", "test", "[", "[[", "which", "pgrep")
_GIT_ASKS = frozenset({"grep", "check-ignore", "--exit-code", "--quiet", "--is-ancestor"})

Label = tuple[str, str, str, str, int]


def write_call_labels(db: sqlite3.Connection, session_id: str, turns: list[Turn]) -> None:
    # Another tool's log may have a failure's output without its cause.
    has_output = any(message.actor == "tool" for turn in turns for message in turn)
    outputs = dict(db.execute(_UNEXPLAINED_OUTPUT, (session_id,))) if has_output else {}
    db.execute(_DELETE_CALL_LABELS, (session_id,))
    # In key order they fill each page.
    db.executemany(_INSERT, sorted(label for turn in turns for label in _labels(turn, outputs)))


def write_initiators(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    ids = [(session_id,) for session_id in session_ids]
    db.executemany(_DELETE_SESSION_LABELS, ids)
    db.executemany(_INITIATOR, ids)


def remove_rule_labels(db: sqlite3.Connection, session_id: str) -> None:
    db.execute(_DELETE_CALL_LABELS, (session_id,))
    db.execute(_DELETE_SESSION_LABELS, (session_id,))


def _labels(turn: Turn, outputs: dict[str, str]) -> Iterator[Label]:
    last_success: dict[tuple[str, str | None], tuple[int, int]] = {}
    failed = []
    for place, message in enumerate(turn):
        for call in message.calls:
            purpose = _purpose(call.command) if call.command else None
            if purpose:
                yield "tool_call", call.id, "purpose", purpose, call.started_at
            kind, moment = (call.name, purpose), (place, call.started_at)
            if call.status == "error":
                failed.append((call, kind, moment))
            elif call.status == "completed" and moment >= last_success.get(kind, moment):
                last_success[kind] = moment
    for call, kind, moment in failed:
        recovery = "recovered" if last_success.get(kind, moment) > moment else "not recovered"
        for name, value in (*_diagnosis(call, outputs.get(call.id)), ("recovery", recovery)):
            if value:
                yield "tool_call", call.id, name, value, call.started_at


@lru_cache(maxsize=256)
def _purpose(command: str) -> str | None:
    return purpose_of(shell_steps(command))


def _diagnosis(call: Call, output: str | None) -> list[tuple[str, str | None]]:
    cause = call.cause or (failure_cause(output, call.family, call.exit_code) if output else None)
    if call.family != "shell":
        return [("cause", cause)]
    cause = cause or _CAUSE_BY_EXIT_CODE.get(call.exit_code or 0)
    failure = _FAILURE_BY_CAUSE.get(cause, "environment") if cause else _failure_by_command(call)
    return [("cause", None if cause == REAL_RESULT else cause), ("failure", failure)]


def _failure_by_command(call: Call) -> str | None:
    """Tell an answer from a fault when the output says nothing that the rules know."""
    steps = shell_steps(call.command or "")
    was_killed = call.exit_code is not None and not 0 <= call.exit_code <= 128
    if not steps or was_killed:
        return None
    if any(step_purpose(step) in (TEST, CHECK) for step in steps):
        return REAL_RESULT
    last = steps[-1]
    asks = last.program in _ASKERS or (last.program == "git" and _GIT_ASKS & set(last.arguments))
    return "none" if asks and call.exit_code == 1 else None
