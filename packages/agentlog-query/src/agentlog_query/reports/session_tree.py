"""The sessions that one session started, and those that they started."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from agentlog_query.reports.expressions import ALL_TOKENS
from agentlog_query.warehouse import Warehouse


class TreeNode(NamedTuple):
    """A session and the link that leads to it. Its counts leave out the sessions below it."""

    session: str
    short_id: str
    agent: str
    persona: str | None
    title: str | None
    started_at: int
    ended_at: int
    tool_calls: int
    tokens: int
    tokens_are_lower_bound: bool
    depth: int
    is_last_child: bool
    parent: str | None = None
    call: str | None = None
    kind: str | None = None
    confidence: str | None = None
    evidence: str | None = None


_SESSION = f"""
    SELECT id, short_id, harness, agent, title, started_at, ended_at,
        (SELECT count(*) FROM tool_call WHERE session_id = s.id),
        (SELECT coalesce(sum({ALL_TOKENS}), 0) FROM message WHERE session_id = s.id),
        EXISTS (SELECT 1 FROM usage_slot WHERE session_id = s.id AND partial_requests)
    FROM session s WHERE id = ?
"""
_CHILDREN = """
    SELECT s.id, parent_session_id, parent_tool_call_id, kind, confidence, evidence
    FROM link JOIN session s ON s.id = link.child_session_id
        LEFT JOIN tool_call c ON c.id = parent_tool_call_id
    WHERE parent_session_id = ? ORDER BY s.started_at, s.id, c.started_at, c.id
"""
_PARENT = """
    SELECT parent_session_id FROM link LEFT JOIN tool_call c ON c.id = parent_tool_call_id
    WHERE link.child_session_id = ? AND confidence != 'ambiguous'
    ORDER BY c.started_at, c.id LIMIT 1
"""


def session_tree(
    warehouse: Warehouse, session_id: str, from_top: bool = False
) -> Iterator[TreeNode]:
    """Yield a session and each one below it once: a parent, then its children, oldest first.

    With `from_top`, start from the session above all others in the given one's tree.
    """
    passed = {session_id}
    while from_top and (parent := warehouse.value(_PARENT, (session_id,))) and parent not in passed:
        passed.add(session_id := parent)
    seen = {session_id}
    stack: list[tuple[Any, ...]] = [(session_id, 0, True)]
    while stack:
        current, depth, *link = stack.pop()
        row = warehouse.db.execute(_SESSION, (current,)).fetchone()
        node = TreeNode(*(*row, depth, *link))
        yield node._replace(tokens_are_lower_bound=bool(node.tokens_are_lower_bound))
        children = []
        for child in warehouse.db.execute(_CHILDREN, (current,)):
            if child[0] not in seen:
                seen.add(child[0])
                children.append(child)
        stack += [(c[0], depth + 1, c is children[-1], *c[1:]) for c in reversed(children)]
