"""A session's turns and their steps: how long each took, and what filled the context."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.reports.expressions import CHARS_PER_TOKEN, CONTEXT_TOKENS, FAILURE_CAUSE
from agentlog_query.warehouse import Warehouse

_TEXT_CHARS = 200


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
            SELECT message_id, substr(text, 1, {_TEXT_CHARS}) AS text, at, idx FROM part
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
_PROMPTS = f"""
    SELECT message_id, substr(text, 1, {_TEXT_CHARS}) FROM part
    WHERE session_id = ?1 AND kind = 'text' AND message_id IN (
        SELECT message_id FROM turn WHERE session_id = ?1 AND is_prompt)
    ORDER BY rowid DESC
"""
_MESSAGES = f"""
    SELECT id, actor, {CONTEXT_TOKENS} FROM message WHERE session_id = ?1 AND seq < ifnull((
        SELECT m.seq FROM turn t JOIN message m ON m.id = t.message_id
        WHERE t.session_id = ?1 AND t.seq = ?2 + 1), 1e18)
    ORDER BY seq
"""
_CHARACTERS = """
    SELECT message_id, CASE actor WHEN 'user' THEN 'prompts' WHEN 'assistant' THEN 'replies'
        ELSE 'client text' END, length(text)
    FROM part p JOIN message m ON m.id = message_id WHERE p.session_id = ?1 AND p.kind = 'text'
    UNION ALL SELECT message_id, CASE WHEN family = 'skill' THEN 'skills'
        WHEN server NOTNULL THEN 'MCP tools' ELSE 'built-in tools' END,
        ifnull(length(input_json), 0) + ifnull(result_chars, 0)
    FROM tool_call WHERE session_id = ?1
"""


def _read_turns(warehouse: Warehouse, session_id: str) -> list[TimelineTurn]:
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
    for turn in _read_turns(warehouse, session_id):
        yield turn
        yield from steps[turn.turn]


def outline_turns(warehouse: Warehouse, session_id: str) -> dict[TimelineTurn, str | None]:
    """Return each turn that has a prompt or a request, in order, with the start of its prompt."""
    prompts = dict(warehouse.db.execute(_PROMPTS, (session_id,)))
    turns = _read_turns(warehouse, session_id)
    return {turn: prompts.get(turn.message) for turn in turns if turn.is_prompt or turn.requests}


def context_split(warehouse: Warehouse, session_id: str, turn: int) -> dict[str, int]:
    """Estimate where the tokens that a turn's last request read came from. They add up exactly.

    The growth in context between two requests is divided among the texts that were added between
    them, each up to its estimated size.
    """
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for message, source, characters in warehouse.db.execute(_CHARACTERS, (session_id,)):
        sizes[message][source] += characters // CHARS_PER_TOKEN
    split: Counter[str] = Counter()
    arrived: Counter[str] = Counter()
    for message, actor, context in warehouse.db.execute(_MESSAGES, (session_id, turn)):
        if actor == "assistant" and context > 0:
            growth, estimate = context - sum(split.values()), sum(arrived.values())
            if growth < 0:
                split = Counter({"carried over": context})
            else:
                rest = "unaccounted" if split else "at the start"
                for source, tokens in arrived.items():
                    split[source] += tokens * min(growth, estimate) // (estimate or 1)
                split[rest] += context - sum(split.values())
            arrived.clear()
        arrived.update(sizes[message])
    return dict((+split).most_common())
