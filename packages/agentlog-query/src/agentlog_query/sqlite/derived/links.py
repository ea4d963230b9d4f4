"""The links that lead to a session, and the origin that follows from them."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from agentlog_query.model.launch_calls import SLACK_MS
from agentlog_query.model.rows import SessionRow
from agentlog_query.model.rule_labels import initiator_label
from agentlog_query.model.session_builder import origin_of
from agentlog_query.sqlite.derived.dispatch import DispatchFinder
from agentlog_query.sqlite.stored_rows import load_row, save_rows

LINKED_CHILDREN = "SELECT child_session_id FROM link WHERE parent_session_id = ?"

_LINK_FROM_CALL = """
    INSERT INTO link
    SELECT c.session_id, c.id, s.id, 'subagent', 'exact', 'the call names its child'
    FROM session s JOIN tool_call c ON c.child_session_id = s.id
        JOIN session caller ON caller.id = c.session_id
    WHERE s.id = ? AND c.session_id != s.id
        AND (caller.is_received <= s.is_received OR caller.id = s.spawned_by_session_id)
"""
_LINK_FROM_HEADER = """
    INSERT INTO link SELECT parent.id, c.id, s.id, 'subagent', 'exact', 'the child names its parent'
    FROM session s JOIN session parent ON parent.id = s.spawned_by_session_id
        LEFT JOIN tool_call c ON c.id = s.spawned_by_tool_call_id AND c.session_id = parent.id
    WHERE s.id = ? AND parent.id != s.id
"""
# A session that a call only resumed was not started by it.
_WAS_LAUNCHED = f"""
    SELECT 1 FROM link JOIN tool_call c ON c.id = parent_tool_call_id
    WHERE link.child_session_id = ? AND confidence != 'ambiguous' AND c.started_at - {SLACK_MS} <= ?
"""


def update_links(db: sqlite3.Connection, changed: Collection[str], family: set[str]) -> set[str]:
    """Link again `family` and all that the changed sessions may have started, and return those."""
    finder, affected = DispatchFinder(db), set(family)
    for session_id in changed:
        affected.update(row[0] for row in db.execute(LINKED_CHILDREN, (session_id,)))
        affected |= finder.possible_children(session_id)
    for session_id in sorted(affected):
        db.execute("DELETE FROM link WHERE child_session_id = ?", (session_id,))
        if session := load_row(db, SessionRow, session_id):
            _add_links(db, finder, session)
            _update_origin(db, session)
    return affected


def _add_links(db: sqlite3.Connection, finder: DispatchFinder, child: SessionRow) -> None:
    if any(db.execute(sql, (child.id,)).rowcount for sql in (_LINK_FROM_CALL, _LINK_FROM_HEADER)):
        return
    for call, confidence, evidence in finder.leading_to(child):
        # Someone else's session cannot have started one of the user's own.
        if call.session.is_received <= child.is_received:
            link = call.session.id, call.id, child.id, confidence, evidence
            db.execute("INSERT INTO link VALUES (?, ?, ?, 'dispatch', ?, ?)", link)


def _update_origin(db: sqlite3.Connection, session: SessionRow) -> None:
    was_launched = bool(db.execute(_WAS_LAUNCHED, (session.id, session.started_at)).fetchone())
    origin = origin_of(session, was_launched=was_launched)
    if origin != session.origin:
        session.origin = origin
        save_rows(db, [session, initiator_label(session)])
