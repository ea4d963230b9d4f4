"""Keeping the derived tables up to date. The indexer calls this within its transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from itertools import starmap
from math import inf
from typing import NamedTuple

from agentlog_query.model.rows import CallRow, MessageRow, SessionRow
from agentlog_query.model.session_rows import derived_rows
from agentlog_query.sqlite.derived.echoed_changes import set_aside_echoes
from agentlog_query.sqlite.derived.lineage import update_lineage
from agentlog_query.sqlite.derived.waits import update_waits, with_parents
from agentlog_query.sqlite.stored_rows import load_row, load_rows, save_rows
from agentlog_query.sqlite.usage_slots import DELETE_SLOTS, INSERT_SLOTS

# What `derived_rows` does not use is left out.
_MESSAGES = """
    SELECT id, session_id, seq, actor, source_role, created_at, completed_at, kind FROM message
    WHERE session_id = ? AND seq >= ? ORDER BY seq
"""
_LATER_CALLS = """session_id = ?1
    AND (?2 = 0 OR message_id IN (SELECT id FROM message WHERE session_id = ?1 AND seq >= ?2))"""
_LIGHT_CALL = {
    **dict.fromkeys(("session_id", "bare_name", "file", "result_chars"), "NULL"),
    "input_json": "CASE WHEN family IN ('shell', 'dispatch') THEN input_json END",
}
_HAS_OUTPUT = "SELECT 1 FROM message WHERE id = ? || ':result'"
# Another tool's log may have a failure's output without its cause.
_UNEXPLAINED_OUTPUTS = """
    SELECT c.id, p.text FROM part p JOIN tool_call c ON c.id = p.tool_call_id
    WHERE p.session_id = ? AND p.kind = 'tool_result' AND c.status = 'error'
        AND c.logged_cause ISNULL
"""
_LAST_TURN_BEFORE = """
    SELECT t.seq, m.seq, (SELECT ended_at FROM turn WHERE session_id = ?1 AND seq = t.seq - 1)
    FROM turn t CROSS JOIN message m ON m.id = t.message_id
    WHERE t.session_id = ?1 AND t.seq > 0 AND m.seq < ?2 ORDER BY t.seq DESC LIMIT 1
"""
# By the calls' ids, not by their prefix: a subagent's id can begin with its parent's.
_DELETE_RULE_LABEL = """
    DELETE FROM label WHERE record_id = ? AND record_type = ? AND labeller = 'rules'
"""
_DELETE_LAUNCH = "DELETE FROM launch WHERE session_id = ? AND tool_call_id = ?"


class _Start(NamedTuple):
    """The turn from which a session is worked out again."""

    turn: int = 0
    message: int = 0
    previous_end: int = 0


def update(db: sqlite3.Connection, changed: Mapping[str, float]) -> None:
    """Bring everything up to date after sessions were added to, rebuilt or deleted.

    `changed` gives, for each session, the `seq` of its first message that is new or different, or
    that has such a call. The turns before that message are left as they are.
    """
    since = inf
    for session_id in sorted(changed):
        set_aside_echoes(db, session_id)
        session = load_row(db, SessionRow, session_id)
        since = min(since, _derive_again(db, session, changed[session_id]) if session else -inf)
    formerly_above = with_parents(db, changed)
    update_lineage(db, changed)
    for session_id in formerly_above | with_parents(db, changed):
        update_waits(db, session_id, since)


def remove(db: sqlite3.Connection, session_id: str) -> None:
    """Delete the rows that follow from one session alone. Its calls must still be there.

    Links stay, since by them `update` finds the sessions that depended on a deleted one.
    """
    calls = db.execute("SELECT id FROM tool_call WHERE session_id = ?", (session_id,))
    _remove_from(db, session_id, 0, [call for (call,) in calls], -inf)


def _remove_from(
    db: sqlite3.Connection, session_id: str, turn: int, calls: list[str], since: float
) -> None:
    db.execute(_DELETE_RULE_LABEL, (session_id, "session"))
    had_turns = db.execute("DELETE FROM turn WHERE session_id = ? AND seq >= ?", (session_id, turn))
    # Labels and launches are saved with the turns, so a new session has none to look for.
    if had_turns.rowcount:
        db.executemany(_DELETE_RULE_LABEL, ((call, "tool_call") for call in calls))
        db.executemany(_DELETE_LAUNCH, ((session_id, call) for call in calls))
    db.execute(DELETE_SLOTS, (session_id, since))


def _derive_again(db: sqlite3.Connection, session: SessionRow, first_changed: float) -> float:
    """Return the earliest time at which anything may have changed."""
    start = _Start(*db.execute(_LAST_TURN_BEFORE, (session.id, first_changed)).fetchone() or ())
    messages = list(starmap(MessageRow, db.execute(_MESSAGES, (session.id, start.message))))
    calls = list(load_rows(db, CallRow, _LATER_CALLS, session.id, start.message, **_LIGHT_CALL))
    since = min(message.created_at for message in messages) if start.turn else -inf
    _remove_from(db, session.id, start.turn, [call.id for call in calls], since)
    # Finding outputs means reading all of the session's parts, so first see that there is one.
    failed = (call for call in calls if call.status == "error" and call.logged_cause is None)
    has_output = any(db.execute(_HAS_OUTPUT, (call.id,)).fetchone() for call in failed)
    outputs = dict(db.execute(_UNEXPLAINED_OUTPUTS, (session.id,))) if has_output else {}
    save_rows(db, derived_rows(session, messages, calls, outputs, start.turn, start.previous_end))
    db.execute(INSERT_SLOTS, (session.id, since))
    return since
