"""The time within calls in which nothing ran, because the user was away or the machine slept.

Agents do not record a wait for approval. It shows as a silence, in a session and all its subagents,
that is longer than any of the calls that were open could have taken.
"""

from __future__ import annotations

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from typing import NamedTuple

from agentlog_query.model.label_values import CHECK, INSTALL, TEST, WAIT
from agentlog_query.model.turns import LONGEST_SILENCE_MS, Span, covered_ms
from agentlog_query.sqlite.derived.lineage import reachable
from agentlog_query.sqlite.sql_parts import select_values

_MINUTE_MS, _HOUR_MS = 60_000, 3_600_000
_QUICK_FAMILIES = "('read', 'edit', 'question', 'plan')"
_PARENTS = "SELECT parent_session_id FROM link WHERE child_session_id = ? AND kind = 'subagent'"
_CHILDREN = "SELECT child_session_id FROM link WHERE parent_session_id = ? AND kind = 'subagent'"
_MAY_HAVE_WAITED = f"""
    SELECT 1 FROM tool_call WHERE session_id IN ({{}}) AND ended_at >= ?
        AND (waited_ms OR ended_at - started_at >
            CASE WHEN family IN {_QUICK_FAMILIES} THEN {_MINUTE_MS} ELSE {LONGEST_SILENCE_MS} END)
"""
_TIMEOUT = """CASE WHEN json_valid(input_json) THEN CAST(coalesce(
    json_extract(input_json, '$.timeout'), json_extract(input_json, '$.timeout_ms')) AS INTEGER) END
"""
# A call with a subagent has no limit of its own: the subagent's calls say how long is normal.
_LONG_CALLS = f"""
    SELECT started_at, ended_at, CASE
        WHEN child_session_id IN (SELECT child_session_id FROM link
            WHERE child_session_id = c.child_session_id AND kind = 'subagent') THEN NULL
        WHEN family IN ('wait', 'dispatch', 'subagent') THEN ended_at - started_at
        WHEN family IN {_QUICK_FAMILIES} THEN {_MINUTE_MS}
        ELSE coalesce(max({_TIMEOUT} + {_MINUTE_MS}, {LONGEST_SILENCE_MS}), (
            SELECT {_HOUR_MS} FROM label WHERE record_id = c.id AND name = 'purpose'
                AND labeller = 'rules' AND value IN {TEST, CHECK, INSTALL, WAIT}
        ), {LONGEST_SILENCE_MS}) END
    FROM tool_call c WHERE session_id IN ({{}}) AND ended_at - started_at > {_MINUTE_MS}
"""
_MOMENTS = (
    "SELECT created_at, completed_at FROM message WHERE session_id IN ({})",
    "SELECT started_at, ifnull(ended_at, started_at) FROM tool_call WHERE session_id IN ({})",
)
_CALLS = """
    SELECT c.id, m.seq, c.started_at, c.ended_at, family, waited_ms
    FROM tool_call c JOIN message m ON m.id = c.message_id
    WHERE c.session_id = ? AND c.ended_at NOTNULL
"""
_TURNS = """
    SELECT m.seq, t.seq, t.started_at FROM turn t JOIN message m ON m.id = t.message_id
    WHERE t.session_id = ? ORDER BY t.seq
"""
_SET_TOOL_TIME = """
    UPDATE turn SET tool_ms = ?1, idle_ms = idle_ms + tool_ms - ?1,
        human_wait_ms = human_wait_ms + tool_ms - ?1
    WHERE session_id = ?2 AND seq = ?3 AND tool_ms != ?1
"""


class _LongCall(NamedTuple):
    start: int
    end: int
    longest_silence: int | None


def with_parents(db: sqlite3.Connection, session_ids: Collection[str]) -> set[str]:
    return reachable(db, _PARENTS, session_ids)


def update_waits(db: sqlite3.Connection, session_id: str, since: float) -> None:
    """Set each call's `waited_ms`, and move that time from its turn's tools to its human wait.

    Nothing has changed before the time `since`.
    """
    sessions = select_values(reachable(db, _CHILDREN, [session_id]))
    query = _MAY_HAVE_WAITED.format(sessions.text)
    if not db.execute(query, (*sessions.parameters, since)).fetchone():
        return
    spans = (span for each in _MOMENTS for span in db.execute(*sessions.inside(each)))
    moments = sorted({at for span in spans for at in span})
    calls = list(map(_LongCall._make, db.execute(*sessions.inside(_LONG_CALLS))))
    waits = list(_waits(moments, calls))
    turns = db.execute(_TURNS, (session_id,)).fetchall()
    first_messages = [first for first, _, _ in turns]
    tools: list[list[Span]] = [[] for _ in turns]
    for call, seq, start, end, family, stored in db.execute(_CALLS, (session_id,)).fetchall():
        if (waited := covered_ms(_within(waits, start, end), start)) != stored:
            db.execute("UPDATE tool_call SET waited_ms = ? WHERE id = ?", (waited, call))
        if family != "question":
            tools[bisect_right(first_messages, seq) - 1].append((start, end))
    for (_, turn, start), own in zip(turns, tools):
        waited = covered_ms([wait for span in own for wait in _within(waits, *span)], start)
        db.execute(_SET_TOOL_TIME, (covered_ms(own, start) - waited, session_id, turn))


def _waits(moments: list[int], calls: list[_LongCall]) -> Iterator[Span]:
    for start, end in zip(moments, moments[1:]):
        if end - start > _MINUTE_MS:
            limits = (c.longest_silence for c in calls if c.start <= start and end <= c.end)
            if end - start > max(filter(None, limits), default=LONGEST_SILENCE_MS):
                yield start, end


def _within(waits: list[Span], start: int, end: int) -> list[Span]:
    """A call's start and end are moments, so a wait is wholly inside the call or wholly outside."""
    return waits[bisect_left(waits, (start,)) : bisect_left(waits, (end,))]
