"""Which turn of its parent each turn of a linked session belongs to."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from agentlog_query.model.launch_calls import SLACK_MS
from agentlog_query.sqlite.derived.lineage import reachable
from agentlog_query.sqlite.derived.links import LINKED_CHILDREN

_LINKING_CALLS = """
    SELECT t.message_id, t.started_at, c.id, c.started_at, c.session_id, confidence = 'exact',
        (SELECT until FROM launch WHERE session_id = c.session_id AND tool_call_id = c.id)
    FROM link JOIN tool_call c ON c.id = link.parent_tool_call_id
        JOIN message m ON m.id = c.message_id
        JOIN turn t ON t.session_id = c.session_id AND t.message_id = (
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


def update_nesting(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Nest the turns of these sessions and of all their descendants."""
    for session_id in reachable(db, LINKED_CHILDREN, session_ids):
        _nest(db, session_id)


def _nest(db: sqlite3.Connection, session_id: str) -> None:
    calls = [_LinkingCall(*row) for row in db.execute(_LINKING_CALLS, (session_id,))]
    descendants = cache(lambda: reachable(db, LINKED_CHILDREN, [session_id]))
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
