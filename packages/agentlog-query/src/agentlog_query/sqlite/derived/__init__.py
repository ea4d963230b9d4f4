"""Keeping the derived tables up to date. The indexer calls this within its transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from itertools import starmap

from agentlog_query.model.rows import CallRow, MessageRow, SessionRow
from agentlog_query.model.session_rows import derived_rows
from agentlog_query.sqlite.derived.echoed_changes import set_aside_echoes
from agentlog_query.sqlite.derived.lineage import update_lineage
from agentlog_query.sqlite.derived.waits import update_waits, with_parents
from agentlog_query.sqlite.stored_rows import load_row, load_rows, save_rows
from agentlog_query.sqlite.usage_slots import INSERT_SLOTS

# A growing session is read again and again, so what `derived_rows` does not use is left out.
_MESSAGES = """
    SELECT id, session_id, seq, actor, source_role, created_at, completed_at, kind FROM message
    WHERE session_id = ? ORDER BY seq
"""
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
# By the calls' ids, not by their prefix: a subagent's id can begin with its parent's.
_DELETE_RULE_LABELS = """
    DELETE FROM label WHERE labeller = 'rules'
        AND record_id IN (SELECT ?1 UNION ALL SELECT id FROM tool_call WHERE session_id = ?1)
        AND record_type = CASE record_id WHEN ?1 THEN 'session' ELSE 'tool_call' END
"""


def update(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Bring everything up to date after these sessions were added to, rebuilt or deleted."""
    for session_id in sorted(session_ids):
        set_aside_echoes(db, session_id)
        if session := load_row(db, SessionRow, session_id):
            _derive_again(db, session)
    formerly_above = with_parents(db, session_ids)
    update_lineage(db, session_ids)
    for session_id in formerly_above | with_parents(db, session_ids):
        update_waits(db, session_id)


def remove(db: sqlite3.Connection, session_id: str) -> None:
    """Delete the rows that follow from one session alone. Its calls must still be there.

    Links stay, since by them `update` finds the sessions that depended on a deleted one.
    """
    db.execute(_DELETE_RULE_LABELS, (session_id,))
    for table in ("turn", "launch", "usage_slot"):
        db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))


def _derive_again(db: sqlite3.Connection, session: SessionRow) -> None:
    remove(db, session.id)
    calls = list(load_rows(db, CallRow, "session_id = ?", session.id, **_LIGHT_CALL))
    # Finding outputs means reading all of the session's parts, so first see that there is one.
    failed = (call for call in calls if call.status == "error" and call.logged_cause is None)
    has_output = any(db.execute(_HAS_OUTPUT, (call.id,)).fetchone() for call in failed)
    outputs = dict(db.execute(_UNEXPLAINED_OUTPUTS, (session.id,))) if has_output else {}
    messages = starmap(MessageRow, db.execute(_MESSAGES, (session.id,)))
    save_rows(db, derived_rows(session, messages, calls, outputs))
    db.execute(INSERT_SLOTS, (session.id,))
