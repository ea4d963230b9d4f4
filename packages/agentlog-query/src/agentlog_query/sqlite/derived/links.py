"""The links that lead to a session, and the origin that follows from them."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from agentlog_query.sqlite.derived.dispatch import Dispatches
from agentlog_query.sqlite.derived.launch_calls import SLACK_MS

LINKED_CHILDREN = "SELECT child_session_id FROM link WHERE parent_session_id = ?"

_REPORTED = """
    INSERT INTO link
    SELECT c.session_id, c.id, s.id, 'subagent', 'exact', 'the call names its child'
    FROM session s JOIN tool_call c ON c.child_session_id = s.id
        JOIN session caller ON caller.id = c.session_id
    WHERE s.id = ? AND c.session_id != s.id
        AND (caller.is_received <= s.is_received OR caller.id = s.spawned_by_session_id)
"""
_STATED = """
    INSERT INTO link SELECT parent.id, c.id, s.id, 'subagent', 'exact', 'the child names its parent'
    FROM session s JOIN session parent ON parent.id = s.spawned_by_session_id
        LEFT JOIN tool_call c ON c.id = s.spawned_by_tool_call_id AND c.session_id = parent.id
    WHERE s.id = ? AND parent.id != s.id
"""
# Someone else's session cannot have started one of the user's own.
_DISPATCHED = """
    INSERT INTO link SELECT caller.id, ?2, s.id, 'dispatch', ?4, ?5 FROM session caller, session s
    WHERE caller.id = ?1 AND s.id = ?3 AND caller.is_received <= s.is_received
"""
# A session that a call only resumed was not started by it.
_ORIGIN = f"""
    UPDATE session SET origin = CASE
        WHEN spawned_by_session_id NOTNULL THEN 'subagent'
        WHEN is_scripted OR EXISTS (
            SELECT 1 FROM link JOIN tool_call c ON c.id = parent_tool_call_id
            WHERE link.child_session_id = ?1 AND confidence != 'ambiguous'
                AND c.started_at - {SLACK_MS} <= session.started_at
        ) THEN 'scripted' ELSE 'interactive' END
    WHERE id = ?1
"""


def update_links(db: sqlite3.Connection, changed: Collection[str], family: set[str]) -> set[str]:
    """Link anew the changed sessions' family and all they did or may lead to, and return those."""
    dispatches, affected = Dispatches(db), set(family)
    for session_id in changed:
        affected.update(row[0] for row in db.execute(LINKED_CHILDREN, (session_id,)))
        affected |= dispatches.candidates_from(session_id)
    for session_id in sorted(affected):
        own = (session_id,)
        db.execute("DELETE FROM link WHERE child_session_id = ?", own)
        if not (db.execute(_REPORTED, own).rowcount or db.execute(_STATED, own).rowcount):
            for call, confidence, evidence in dispatches.leading_to(session_id):
                link = call.session_id, call.id, session_id, confidence, evidence
                db.execute(_DISPATCHED, link)
        db.execute(_ORIGIN, own)
    return affected
