"""A session's latest plan, and what is left on its to-do list."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence

from agentlog_query.briefing.contents import Plan, Todo
from agentlog_query.briefing.turns import Exchange, exchange_at
from agentlog_query.model.texts import plan_in_prompt
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.warehouse import Warehouse

_LATEST_PLAN = """
    SELECT started_at AS at, status, logged_cause, CASE WHEN json_valid(input_json)
        THEN json_extract(input_json, '$.plan') END
    FROM tool_call WHERE session_id = ?1 AND family = 'plan' AND at >= ?2 AND at < ?3
    UNION ALL SELECT e.at, NULL, NULL, (
        SELECT text FROM part WHERE session_id = ?1 AND kind = 'text'
            AND message_id = json_extract(e.data_json, '$.messageId') ORDER BY length(text) DESC)
    FROM event e WHERE session_id = ?1 AND kind = 'plan' AND e.at >= ?2 AND e.at < ?3
    ORDER BY at DESC LIMIT 1
"""
_EDITS_OF_LAST_MARKDOWN_FILE = """
    SELECT path, op, diff FROM file_change WHERE session_id = ?1 AND at <= ?2 AND path = (
        SELECT path FROM file_change WHERE session_id = ?1 AND at <= ?2 AND path LIKE '%.md'
        ORDER BY at DESC) ORDER BY at, rowid
"""
_TODO_EVENTS = """
    SELECT session_id, at, data_json FROM event WHERE session_id IN ({}) AND kind = 'todos'
    ORDER BY at, rowid
"""
_HUNK = r"(?m)^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@.*\n?"


def latest_plan(
    warehouse: Warehouse, session_id: str, exchanges: Sequence[Exchange], since: float, until: float
) -> Plan | None:
    row = warehouse.db.execute(_LATEST_PLAN, (session_id, since, until)).fetchone()
    for each in reversed(exchanges):
        if each.at >= (row[0] if row else since) and (given := plan_in_prompt(each.prompt)):
            return Plan(each.turn, given, None, None)
    if not row:
        return None
    at, status, cause, text = row
    file = None
    if status and not isinstance(text, str):
        edits = warehouse.db.execute(_EDITS_OF_LAST_MARKDOWN_FILE, (session_id, at)).fetchall()
        file, text = edits[0][0] if edits else None, _replayed(edit[1:] for edit in edits)
    # Some clients record a refused plan as a call that succeeded, with the user's reason after it.
    is_approved = False if cause == "rejected" or status == "pending" else None
    turn = exchange_at(exchanges, at).turn
    return Plan(turn, text and text.strip(), file, is_approved) if text or file else None


def open_todos(
    warehouse: Warehouse, session_ids: Sequence[str], since: float, until: float
) -> list[Todo]:
    """Return the open items of the first session's list, if that changed within the times.

    The others are its subagents. They keep lists of their own, but may close one of its items.
    """
    items: dict[object, dict[str, str]] = {}
    changed_at = None
    for session, at, encoded in warehouse.db.execute(
        *select_values(session_ids).inside(_TODO_EVENTS)
    ):
        data, is_own = json.loads(encoded), session == session_ids[0]
        if at >= until or not isinstance(data.get("items"), list):
            continue
        changed_at = at
        if is_own and data.get("isWhole"):
            items = {}
        for place, item in enumerate(data["items"]):
            if isinstance(item, dict) and (is_own or "text" not in item):
                key = str(item["id"]) if "id" in item else (at, place)
                items.setdefault(key, {}).update(item)
    if changed_at is None or changed_at < since:
        return []
    known = (item for item in items.values() if "text" in item and item.get("status") != "closed")
    return [Todo(str(item["text"]), str(item.get("status", "open"))) for item in known]


def _replayed(edits: Iterable[tuple[str, str | None]]) -> str | None:
    """Return a file's text after some edits, if they begin with its creation and all fit."""
    lines: list[str] | None = None
    for op, diff in edits:
        lines = [] if op == "created" else lines
        opening, *hunks = re.split(_HUNK, diff or "no diff")
        if opening:
            lines = None
        for start, count, body in zip(hunks[::3], hunks[1::3], hunks[2::3]):
            signed = body.split("\n")
            removed, added = ([each[1:] for each in signed if each[:1] == sign] for sign in "-+")
            first = int(start) - (count != "0")
            place = slice(first, first + len(removed))
            if lines is not None and [*map(str.split, lines[place])] == [*map(str.split, removed)]:
                lines[place] = added
            else:
                lines = None
    return "\n".join(lines) if lines else None
