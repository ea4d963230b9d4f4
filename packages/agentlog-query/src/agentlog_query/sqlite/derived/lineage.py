"""Which session started which, worked out in three steps.

1. Each subagent gets its parent session and call, and the root of its tree.
2. Each session gets its links, to that parent or to a call that dispatched it, and so its origin.
3. Each turn of a linked session is nested in the turn of its parent that led to it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from functools import cache
from typing import NamedTuple, Optional

from agentlog_query.model.launches import SLACK_MS
from agentlog_query.model.rows import SessionRow
from agentlog_query.model.rule_labels import initiator_label
from agentlog_query.model.session_builder import origin_of
from agentlog_query.sqlite.derived.dispatch import POSSIBLE_CHILDREN, DispatchFinder
from agentlog_query.sqlite.stored_rows import load_row, save_rows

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

_LINKED_CHILDREN = "SELECT child_session_id FROM link WHERE parent_session_id = ?"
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

_LINKING_CALLS = """
    SELECT prompt.id, prompt.created_at, c.id, c.started_at, c.session_id, confidence = 'exact',
        (SELECT until FROM launch WHERE session_id = c.session_id AND tool_call_id = c.id)
    FROM link JOIN tool_call c ON c.id = link.parent_tool_call_id
        JOIN message m ON m.id = c.message_id
        JOIN message prompt ON prompt.id = (
            SELECT id FROM message WHERE session_id = m.session_id AND seq <= m.seq
                AND (actor = 'user' OR seq = 0) ORDER BY seq DESC LIMIT 1)
    WHERE link.child_session_id = ? AND confidence != 'ambiguous'
"""
_TURNS = """
    SELECT seq, message_id, started_at, parent_turn_id, parent_tool_call_id FROM turn
    WHERE session_id = ?
"""
_NEST = """
    UPDATE turn SET parent_turn_id = ?, parent_tool_call_id = ? WHERE session_id = ? AND seq = ?
"""


class _LinkingCall(NamedTuple):
    """A call that leads to the session, and its turn. Only a launch has an `until`."""

    turn: str
    turn_started_at: int
    id: str
    started_at: int
    session: str
    is_exact: int
    until: int | None


def update_lineage(db: sqlite3.Connection, changed: Collection[str]) -> None:
    """Update the sessions that changed, and all that they may have started."""
    affected = reachable(db, _CHILDREN, changed)
    for session_id in affected:
        _update_parent(db, session_id)
    roots: dict[str, str] = {}
    db.executemany(
        "UPDATE session SET root_session_id = ?1 WHERE id = ?2 AND root_session_id != ?1",
        [(_root(db, session_id, roots), session_id) for session_id in affected],
    )
    finder = DispatchFinder(db)
    for session_id in changed:
        for query in (_LINKED_CHILDREN, POSSIBLE_CHILDREN):
            affected.update(child for (child,) in db.execute(query, (session_id,)))
    for session_id in sorted(affected):
        db.execute("DELETE FROM link WHERE child_session_id = ?", (session_id,))
        if session := load_row(db, SessionRow, session_id):
            _add_links(db, finder, session)
            _update_origin(db, session)
    for session_id in reachable(db, _LINKED_CHILDREN, affected):
        _nest(db, session_id)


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


def _nest(db: sqlite3.Connection, session_id: str) -> None:
    calls = [_LinkingCall(*row) for row in db.execute(_LINKING_CALLS, (session_id,))]
    descendants = cache(lambda: reachable(db, _LINKED_CHILDREN, [session_id]))
    for seq, turn, started, *current in db.execute(_TURNS, (session_id,)).fetchall():
        fitting = [
            call
            for call in calls
            if call.turn_started_at <= started + SLACK_MS
            and (
                call.until is None or call.started_at - SLACK_MS <= started <= call.until + SLACK_MS
            )
            # Turns must not nest in a cycle, and any cycle has a parent later than its child.
            and (
                (call.turn_started_at, call.turn) < (started, turn)
                or call.session not in descendants()
            )
        ]
        best = max(fitting, key=lambda call: _preference(call, started), default=None)
        wanted = [best.turn, best.id] if best else [None, None]
        if wanted != current:
            db.execute(_NEST, (*wanted, session_id, seq))


def _preference(call: _LinkingCall, started: int) -> tuple[bool, int, int, str]:
    """Of two calls to one child, each gets the turn that followed it."""
    delay = started - call.started_at
    return delay >= 0, call.is_exact, -abs(delay), call.id
