"""A session's turns and their steps, with how long each took."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.reports.expressions import FAILURE_CAUSE
from agentlog_query.warehouse import Warehouse

TEXT_CHARS = 200


class TimelineTurn(NamedTuple):
    session: str
    turn: int
    message: str
    is_prompt: int
    requests: int
    tool_calls: int
    started_at: int
    ended_at: int
    model_ms: int
    tool_ms: int
    idle_ms: int
    human_wait_ms: int
    parent_turn: str | None
    parent_call: str | None


class TimelineStep(NamedTuple):
    """`kind` is prompt, reply, call or compaction. `text` is the start of what it said or ran."""

    session: str
    turn: int
    kind: str
    id: str
    at: int
    duration_ms: int | None
    text: str | None
    tool: str | None
    status: str | None
    cause: str | None
    # The sessions that a call started.
    children: list[str]


_TURNS = """
    SELECT session_id, seq, message_id, is_prompt, requests, tool_calls, started_at, ended_at,
        model_ms, tool_ms, idle_ms, human_wait_ms, parent_turn_id, parent_tool_call_id
    FROM turn WHERE session_id = ? ORDER BY seq
"""
# Every join is by a primary key: otherwise SQLite scans the whole session for each row.
_STEPS = f"""
    WITH first_text AS (
        SELECT message_id, text, at, min(idx) FROM (
            SELECT message_id, substr(text, 1, {TEXT_CHARS}) AS text, at, idx FROM part
            WHERE session_id = ?1 AND kind = 'text'
            UNION ALL SELECT id, NULL, NULL, parts FROM message
            WHERE session_id = ?1 AND actor = 'user'
        ) GROUP BY message_id
    )
    SELECT NULL, CASE actor WHEN 'user' THEN 'prompt' ELSE 'reply' END, id,
        coalesce(at, created_at) AS at,
        CASE actor WHEN 'assistant' THEN completed_at - coalesce(requested_at, created_at) END,
        text, NULL, NULL, NULL, seq, 0 AS place
    FROM first_text CROSS JOIN message ON id = message_id WHERE actor IN ('user', 'assistant')
    UNION ALL SELECT NULL, 'call', c.id, started_at, ended_at - started_at, subject, name, status,
        CASE status WHEN 'error' THEN nullif(nullif({FAILURE_CAUSE}, 'unknown'), 'none') END,
        (SELECT seq FROM message WHERE id = c.message_id), 1
    FROM labelled_call c WHERE session_id = ?1
    UNION ALL SELECT (SELECT coalesce(max(seq), 0) FROM turn WHERE session_id = ?1
            AND started_at <= at), 'compaction', id, at, NULL, NULL, NULL, NULL, NULL, NULL, 0
    FROM event WHERE session_id = ?1 AND kind = 'compaction'
    ORDER BY 4, 10, 11, 3
"""
_TURN_STARTS = """
    SELECT seq FROM message WHERE session_id = ? AND actor = 'user' AND seq > 0 ORDER BY seq
"""
_CHILDREN = """
    SELECT parent_tool_call_id, child_session_id FROM link
    WHERE parent_session_id = ? AND confidence != 'ambiguous' ORDER BY child_session_id
"""


def read_turns(warehouse: Warehouse, session_id: str) -> list[TimelineTurn]:
    return list(map(TimelineTurn._make, warehouse.db.execute(_TURNS, (session_id,))))


def read_timeline(warehouse: Warehouse, session_id: str) -> Iterator[TimelineTurn | TimelineStep]:
    """Yield each turn and then its steps, without reasoning, output or the client's own text."""
    db, parameters = warehouse.db, (session_id,)
    children: defaultdict[str, list[str]] = defaultdict(list)
    for call, child in db.execute(_CHILDREN, parameters):
        children[call].append(child)
    steps: defaultdict[int, list[TimelineStep]] = defaultdict(list)
    starts = [seq for (seq,) in db.execute(_TURN_STARTS, parameters)]
    for number, *fields, seq, _ in db.execute(_STEPS, parameters):
        number = number if seq is None else bisect_right(starts, seq)
        steps[number].append(TimelineStep._make((session_id, number, *fields, children[fields[1]])))
    for turn in read_turns(warehouse, session_id):
        yield turn
        yield from steps[turn.turn]
