"""Which session and call started each subagent, and which session is at the top of its chain."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

_CHILDREN = """
    SELECT id FROM session WHERE spawned_by_session_id = ?1
    UNION SELECT child_session_id FROM tool_call WHERE session_id = ?1 AND child_session_id NOTNULL
"""
_FIRST_CALL = """
    SELECT session_id, id FROM tool_call WHERE child_session_id = ?1 AND session_id != ?1
    ORDER BY started_at, id LIMIT 1
"""


def update_lineage(db: sqlite3.Connection, session_ids: Collection[str]) -> set[str]:
    """Update the sessions and all below them, and return the ids of both."""
    affected, waiting = set(session_ids), list(session_ids)
    while waiting:
        children = {row[0] for row in db.execute(_CHILDREN, (waiting.pop(),))} - affected
        affected |= children
        waiting += children
    for session_id in affected:
        # The call knows better than the child, which may name only the top of its chain.
        if call := db.execute(_FIRST_CALL, (session_id,)).fetchone():
            db.execute(
                "UPDATE session SET spawned_by_session_id = ?, spawned_by_tool_call_id = ?"
                " WHERE id = ?",
                (*call, session_id),
            )
    db.executemany(
        """UPDATE session SET root_session_id = ?, origin = CASE
            WHEN spawned_by_session_id NOTNULL THEN 'subagent'
            WHEN is_scripted THEN 'scripted' ELSE 'interactive' END
        WHERE id = ?""",
        [(_top(db, session_id), session_id) for session_id in affected],
    )
    return affected


def _top(db: sqlite3.Connection, session_id: str) -> str:
    chain = [session_id]
    while parent := db.execute(
        "SELECT parent.id FROM session child JOIN session parent"
        " ON parent.id = child.spawned_by_session_id WHERE child.id = ?",
        (chain[-1],),
    ).fetchone():
        if parent[0] in chain:
            return min(chain[chain.index(parent[0]) :])
        chain.append(parent[0])
    return chain[-1]
