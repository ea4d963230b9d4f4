"""Splitting a session into turns, and measuring where each one's time went."""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from agentlog_query.model.rows import CallRow, MessageRow, TurnRow

# No model is silent this long: the laptop slept, or the client waited for its user.
LONGEST_SILENCE_MS = 10 * 60 * 1000

# A prompt and the messages that follow it, each with its calls.
Turn = list[tuple[MessageRow, list[CallRow]]]
Span = tuple[int, int]


def split_into_turns(messages: Iterable[MessageRow], calls: Iterable[CallRow]) -> Iterator[Turn]:
    """Yield a session's turns: one starts at its first message, and one at each later prompt."""
    calls_by_message: defaultdict[str, list[CallRow]] = defaultdict(list)
    for call in calls:
        calls_by_message[call.message_id].append(call)
    turn: Turn = []
    for message in messages:
        if turn and message.actor == "user":
            yield turn
            turn = []
        turn.append((message, calls_by_message.pop(message.id, [])))
    if turn:
        yield turn


def measure_turn(turn: Turn, seq: int, previous_end: int) -> TurnRow:
    """Divide a turn's time between the model, the tools and waiting. No moment counts twice."""
    first = turn[0][0]
    start = end = first.created_at
    replies: list[Span] = []
    tools: list[Span] = []
    questions: list[Span] = []
    # The moments at which the client could have sent its next request. A prompt typed during a
    # call waits for that call, which belongs to the turn before.
    ready = [start, max(start, previous_end)]
    for message, calls in turn:
        actor, created, completed = message.actor, message.created_at, message.completed_at
        if actor == "assistant":
            sent = ready[max(bisect_right(ready, created) - 1, 0)]
            replies.append((sent if created - sent < LONGEST_SILENCE_MS else created, completed))
        if completed > end and actor in ("assistant", "tool"):
            end = completed
        # No request waits for a title. A tool's result is ready when its call ends, below.
        if message.kind != "title" and actor != "tool":
            insort(ready, completed)
        for call in calls:
            ended = call.ended_at
            if ended is not None:
                insort(ready, ended)
                end = ended if ended > end else end
            spans = questions if call.family == "question" else tools
            spans.append((call.started_at, ended or call.started_at))
    tool_ms = covered_ms(tools, start)
    # Time counts as waiting for the human only while no tool runs.
    waits = tools + questions
    blocked_ms = covered_ms(waits, start) if questions else tool_ms
    silences = _silences(turn, waits) if end - start >= LONGEST_SILENCE_MS else []
    without_model = covered_ms(waits + silences, start) if silences else blocked_ms
    model_ms = covered_ms(replies + waits + silences, start) - without_model
    idle_ms = end - start - model_ms - tool_ms
    identity = first.session_id, first.id, seq, first.actor == "user"
    times = start, end, model_ms, tool_ms, idle_ms, blocked_ms - tool_ms
    return TurnRow(*identity, len(replies), len(waits), *times)


def _silences(turn: Turn, calls: list[Span]) -> list[Span]:
    """Return the long stretches in which no message or call began or ended."""
    spans = calls + [(message.created_at, message.completed_at) for message, _ in turn]
    moments = sorted(moment for span in spans for moment in span)
    return [(a, b) for a, b in zip(moments, moments[1:]) if b - a >= LONGEST_SILENCE_MS]


def covered_ms(spans: list[Span], start: int) -> int:
    """Return how much time after `start` any of the spans covers."""
    total, reached = 0, start
    for opened, closed in sorted(spans):
        if closed > reached and closed > opened:
            total += closed - (opened if opened > reached else reached)
            reached = closed
    return total
