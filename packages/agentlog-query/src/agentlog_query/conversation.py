"""A session as it happened: messages, calls, changes and events, in order."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from typing import Any, NamedTuple

from agentlog_query.warehouse import Warehouse

# The events that a reader of the conversation would miss; SQL has the others.
_SHOWN_EVENTS = ("compaction", "error", "model-switched", "agent-switched", "changes-unknown")
_SUBJECT_KEYS = ("command", "pattern", "query", "url", "skill", "name", "description", "prompt")


class Change(NamedTuple):
    file: str
    op: str
    lines_delta: int | None
    lines_added: int | None
    lines_removed: int | None
    moved_from: str | None
    via: str
    diff: str | None


class Call(NamedTuple):
    id: str
    tool: str
    family: str
    file: str | None
    status: str
    exit_code: int | None
    cause: str | None
    ended_at: int | None
    child: str | None
    input_json: str | None
    result: str | None

    @property
    def input(self) -> dict[str, Any]:
        return json.loads(self.input_json) if self.input_json else {}

    @property
    def subject(self) -> str:
        """What it acted on: a file, a command line, a pattern."""
        if self.file:
            return self.file
        given = self.input
        values = (*map(given.get, _SUBJECT_KEYS), *given.values())
        return next((value for value in values if isinstance(value, str)), "")


class Entry(NamedTuple):
    """`kind` is user, assistant, reasoning, harness, compaction, tool, change or event."""

    session: str
    kind: str
    at: int
    message: str | None = None
    text: str = ""
    model: str | None = None
    call: Call | None = None
    changes: tuple[Change, ...] = ()


_PARTS = """
    SELECT p.kind, p.at, p.message_id, CASE WHEN c.id ISNULL THEN p.text ELSE '' END,
        m.actor, m.model, c.id, c.name, c.family, c.file, c.status, c.exit_code, c.logged_cause,
        c.ended_at, c.child_session_id, c.input_json
    FROM part p JOIN message m ON m.id = p.message_id LEFT JOIN tool_call c ON c.id = p.tool_call_id
    WHERE p.session_id = ? AND p.kind != 'tool_result' ORDER BY p.rowid
"""
_CHANGES = """
    SELECT tool_call_id, at, path, op, lines_delta, lines_added, lines_removed, moved_from, via,
        diff
    FROM file_change WHERE session_id = ? ORDER BY at, rowid
"""


def read_conversation(warehouse: Warehouse, session_id: str) -> Iterator[Entry]:
    """Yield the entries of one session, without those of its subagents."""
    by_call: defaultdict[str, list[Change]] = defaultdict(list)
    aside = list(_events(warehouse, session_id))
    for call_id, at, *change in warehouse.db.execute(_CHANGES, (session_id,)):
        if call_id:
            by_call[call_id].append(Change(*change))
        else:
            aside.append(Entry(session_id, "change", at, changes=(Change(*change),)))
    aside.sort(key=_time)
    return merge(_parts(warehouse, session_id, by_call), aside, key=_time)


def _time(entry: Entry) -> int:
    return entry.at


def _parts(
    warehouse: Warehouse, session_id: str, changes: dict[str, list[Change]]
) -> Iterator[Entry]:
    db, own = warehouse.db, (session_id,)
    results = dict(
        db.execute(
            "SELECT tool_call_id, text FROM part WHERE session_id = ? AND kind = 'tool_result'", own
        )
    )
    for kind, at, message, text, actor, model, *fields in db.execute(_PARTS, own):
        if call_id := fields[0]:
            call = Call._make((*fields, results.get(call_id)))
            yield Entry(
                session_id, "tool", at, message, "", model, call, tuple(changes.get(call_id, ()))
            )
        else:
            yield Entry(session_id, actor if kind == "text" else kind, at, message, text, model)


def _events(warehouse: Warehouse, session_id: str) -> Iterator[Entry]:
    rows = warehouse.db.execute(
        "SELECT kind, at, data_json FROM event WHERE session_id = ?", (session_id,)
    )
    for kind, at, data in rows:
        if kind in _SHOWN_EVENTS:
            facts = (f"{k}: {v}" for k, v in json.loads(data).items() if v is not None)
            yield Entry(session_id, "event", at, text=f"{kind}  {', '.join(facts)}".strip())
