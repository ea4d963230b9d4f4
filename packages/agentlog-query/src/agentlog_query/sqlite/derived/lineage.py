"""Which session and call started each subagent, and which session is the root of its tree."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from typing import Optional

# The ids of a session and of its call.
Parent = tuple[Optional[str], Optional[str]]

_CHILDREN = """
    SELECT id FROM session WHERE spawned_by_session_id = ?1
    UNION SELECT session_id FROM stated_parent WHERE parent_session_id = ?1
    UNION SELECT child_session_id FROM tool_call WHERE session_id = ?1 AND child_session_id NOTNULL
"""
# Any log can name any child, and `forget` and `prune` remove subagents with their parent. So a
# call counts only within one repository, and a received one not for a session of the user's own.
_FIRST_CALL = """
    SELECT c.session_id, c.id FROM tool_call c JOIN session caller ON caller.id = c.session_id
        JOIN session child ON child.id = ?1 AND child.repo_root IS caller.repo_root
    WHERE child_session_id = ?1 AND c.session_id != ?1
        AND (caller.is_received <= child.is_received OR caller.id = ?2)
    ORDER BY c.started_at, c.id LIMIT 1
"""
# Any log can name any parent too. A received one needs a call of that parent to back it up.
_IS_UNPROVEN = """
    SELECT 1 FROM session child JOIN session parent ON child.id = ?1 AND parent.id = ?2
    WHERE child.is_received AND (NOT parent.is_received OR parent.repo_root IS NOT child.repo_root)
        AND NOT EXISTS (SELECT 1 FROM tool_call WHERE id = ?3 AND session_id = ?2)
"""
_PARENT = "SELECT spawned_by_session_id, spawned_by_tool_call_id FROM session WHERE id = ?"
_STATED = "SELECT parent_session_id, parent_tool_call_id FROM stated_parent WHERE session_id = ?"
_LOGGED_PARENT = """
    SELECT parent.id FROM session child JOIN session parent
        ON parent.id = child.spawned_by_session_id WHERE child.id = ?
"""


def update_lineage(db: sqlite3.Connection, session_ids: Collection[str]) -> set[str]:
    """Update the sessions and all their subagents, and return the ids of both."""
    affected = reachable(db, _CHILDREN, session_ids)
    for session_id in affected:
        _update_parent(db, session_id)
    roots: dict[str, str] = {}
    db.executemany(
        "UPDATE session SET root_session_id = ?1 WHERE id = ?2 AND root_session_id != ?1",
        [(_root(db, session_id, roots), session_id) for session_id in affected],
    )
    return affected


def reachable(db: sqlite3.Connection, query: str, session_ids: Collection[str]) -> set[str]:
    """Return these sessions and all that they lead to. `query` leads from one session to others."""
    found, waiting = set(session_ids), list(session_ids)
    while waiting:
        new = {row[0] for row in db.execute(query, (waiting.pop(),))} - found
        found |= new
        waiting += new
    return found


def _update_parent(db: sqlite3.Connection, session_id: str) -> None:
    """Prefer the calling session to the one in the child's header, which may be just the root."""
    own = (session_id,)
    current = db.execute(_PARENT, own).fetchone()
    if current is None:
        return
    stated = db.execute(_STATED, own).fetchone() or current
    wanted = _proven_parent(db, session_id, stated) if stated[0] else stated
    if wanted == current:
        return
    db.execute("DELETE FROM stated_parent WHERE session_id = ?", own)
    if wanted != stated:
        db.execute("INSERT INTO stated_parent VALUES (?, ?, ?)", (session_id, *stated))
    db.execute(
        "UPDATE session SET spawned_by_session_id = ?, spawned_by_tool_call_id = ? WHERE id = ?",
        (*wanted, session_id),
    )


def _proven_parent(db: sqlite3.Connection, session_id: str, stated: Parent) -> Parent:
    caller: Parent | None = db.execute(_FIRST_CALL, (session_id, stated[0])).fetchone()
    is_unproven = not caller and db.execute(_IS_UNPROVEN, (session_id, *stated)).fetchone()
    return caller or ((None, None) if is_unproven else stated)


def _root(db: sqlite3.Connection, session_id: str, roots: dict[str, str]) -> str:
    chain: dict[str, int] = {}
    root = session_id
    while root not in roots and root not in chain:
        chain[root] = len(chain)
        root = (db.execute(_LOGGED_PARENT, (root,)).fetchone() or (root,))[0]
    # The root leads to itself. If logs name each other as parent, take the cycle's lowest id.
    root = roots.get(root) or min(list(chain)[chain[root] :])
    roots.update(dict.fromkeys(chain, root))
    return root
