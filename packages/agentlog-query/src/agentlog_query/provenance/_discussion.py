"""What was said in the run-up to a change and just after it, in its session and those before."""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentlog_query.filters.dates import DAY_MS
from agentlog_query.model.texts import plan_in_prompt
from agentlog_query.provenance._paragraphs import Said
from agentlog_query.warehouse import Warehouse

# Newest first. A call's text begins with its name.
_TEXTS = """
    SELECT m.seq, CASE WHEN p.kind = 'tool_call' THEN 'plan' WHEN p.kind = 'reasoning' THEN p.kind
            WHEN m.actor = 'assistant' THEN 'reply' ELSE 'prompt' END,
        substr(p.text, (p.kind = 'tool_call') * instr(p.text, char(10)) + 1, ?3)
    FROM part p JOIN message m ON m.id = p.message_id
    WHERE p.session_id = ?1 AND m.seq < ?2 AND m.actor IN ('user', 'assistant') AND (
        p.kind IN ('text', 'reasoning') OR p.kind = 'tool_call'
            AND 'plan' = (SELECT family FROM tool_call WHERE id = p.tool_call_id))
    ORDER BY p.rowid DESC
"""
# The same project only, since an answer must not quote another's history.
_PLANNER = """
    SELECT s.id FROM session own JOIN session s ON s.project = own.project AND s.id != own.id
    WHERE own.id = ?1 AND (s.source_id = ?2 OR (
        s.started_at <= own.ended_at AND s.last_record_at > own.started_at - ?4 AND EXISTS (
            SELECT 1 FROM tool_call WHERE session_id = s.id AND family = 'plan'
                AND json_valid(input_json) AND instr(json_extract(input_json, '$.plan'), ?3))))
    ORDER BY s.source_id IS ?2 DESC, s.started_at DESC
"""
_TRANSCRIPT = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl"
_PLAN_OPENING_CHARS = 200
# How much is read of one text, and of one session.
TEXT_CHARS, _CHARS_READ = 20_000, 40_000
_KIND_WEIGHTS = {"reasoning": 0.8}
# With each earlier turn a text counts for less, down to the least.
_TURN_FACTOR, _LEAST_WEIGHT = 0.85, 0.5


def said_before(
    warehouse: Warehouse, session: str, end: int, weight: float = 1.0
) -> Iterator[tuple[int, Said]]:
    """Yield a session's last texts before the message numbered `end`, newest first."""
    left, factor = _CHARS_READ, 1.0
    for seq, kind, text in warehouse.db.execute(_TEXTS, (session, end, TEXT_CHARS)):
        # In a long turn, what the user asked matters more than further steps of the work.
        if left > 0 or kind in ("prompt", "plan"):
            shown_as = "plan" if kind == "prompt" and plan_in_prompt(text) else kind
            yield seq, Said(session, shown_as, text, weight * factor * _KIND_WEIGHTS.get(kind, 1))
            left -= len(text)
        if kind == "prompt":
            factor = max(factor * _TURN_FACTOR, _LEAST_WEIGHT)
        if left < -TEXT_CHARS:
            return


def of_same_project(warehouse: Warehouse, one: str, other: str) -> bool:
    projects = "SELECT count(DISTINCT project) FROM session WHERE id IN (?, ?)"
    return bool(warehouse.value(projects, (one, other)) == 1)


def planning_session(warehouse: Warehouse, session: str, prompt: str) -> str | None:
    """Return the session that made the plan which a prompt hands over, if that is logged.

    The prompt names its transcript. If that name is masked, the plan's own text finds it.
    """
    if not (plan := (plan_in_prompt(prompt) or "").strip()):
        return None
    named = next(iter(re.findall(_TRANSCRIPT, plan)[-1:]), None)
    if named and warehouse.unfetched:
        warehouse.unfetched.note("source_id", [named])
    found: str | None = warehouse.value(
        _PLANNER, (session, named, plan[:_PLAN_OPENING_CHARS], 2 * DAY_MS)
    )
    return found
