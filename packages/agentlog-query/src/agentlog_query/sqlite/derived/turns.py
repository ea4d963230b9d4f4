"""Where each turn's time went: to the model, to tools, or to waiting."""

from __future__ import annotations

import sqlite3
from bisect import bisect_right, insort
from typing import NamedTuple

from agentlog_query.sqlite.derived.activity import Turn

# No model is silent this long: the laptop slept, or the client waited for its user.
LONGEST_SILENCE_MS = 10 * 60 * 1000

Span = tuple[int, int]


class _Measures(NamedTuple):
    requests: int
    tool_calls: int
    started_at: int
    ended_at: int
    model_ms: int
    tool_ms: int
    idle_ms: int
    human_wait_ms: int


def write_turns(db: sqlite3.Connection, session_id: str, turns: list[Turn]) -> None:
    """Replace a session's turns, which are then nested in none."""
    rows, ended = [], 0
    for seq, turn in enumerate(turns):
        measures = _measure(turn, ended)
        rows.append((session_id, turn[0].id, seq, int(turn[0].actor == "user"), *measures))
        ended = measures.ended_at
    db.execute("DELETE FROM turn WHERE session_id = ?", (session_id,))
    db.executemany("INSERT INTO turn VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", rows)


def _measure(turn: Turn, previous_end: int) -> _Measures:
    start = end = turn[0].created_at
    replies: list[Span] = []
    tools: list[Span] = []
    questions: list[Span] = []
    # The moments at which the client could have sent its next request. A prompt typed during a
    # call waits for that call, which belongs to the turn before.
    ready = [start, max(start, previous_end)]
    for _, actor, kind, created, completed, calls in turn:
        if actor == "assistant":
            sent = ready[max(bisect_right(ready, created) - 1, 0)]
            replies.append((sent if created - sent < LONGEST_SILENCE_MS else created, completed))
        if completed > end and actor in ("assistant", "tool"):
            end = completed
        # A title is asked for beside the conversation. A result's time is its call's end.
        if kind != "title" and actor != "tool":
            insort(ready, completed)
        for call in calls:
            ended = call.ended_at
            if ended is not None:
                insort(ready, ended)
                end = ended if ended > end else end
            spans = questions if call.family == "question" else tools
            spans.append((call.started_at, ended or call.started_at))
    tool_ms = _length(tools, start)
    # While a tool also runs, the human holds nothing up.
    waits = tools + questions
    blocked_ms = _length(waits, start) if questions else tool_ms
    silences = _silences(turn, waits) if end - start >= LONGEST_SILENCE_MS else []
    without_model = _length(waits + silences, start) if silences else blocked_ms
    model_ms = _length(replies + waits + silences, start) - without_model
    idle_ms = end - start - model_ms - tool_ms
    human_ms = blocked_ms - tool_ms
    return _Measures(len(replies), len(waits), start, end, model_ms, tool_ms, idle_ms, human_ms)


def _silences(turn: Turn, calls: list[Span]) -> list[Span]:
    """Return the long stretches in which no message or call began or ended."""
    spans = calls + [(message.created_at, message.completed_at) for message in turn]
    moments = sorted(moment for span in spans for moment in span)
    return [(a, b) for a, b in zip(moments, moments[1:]) if b - a >= LONGEST_SILENCE_MS]


def _length(spans: list[Span], start: int) -> int:
    """Return how much time after `start` any of the spans covers."""
    total, reached = 0, start
    for opened, closed in sorted(spans):
        if closed > reached and closed > opened:
            total += closed - (opened if opened > reached else reached)
            reached = closed
    return total
