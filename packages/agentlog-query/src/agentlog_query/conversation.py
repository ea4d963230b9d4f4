"""A session as it happened: messages, calls, changes and events, in order."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from heapq import merge
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from agentlog_query.model.event_texts import EVENT_TEXTS
from agentlog_query.warehouse import Warehouse

_SUBJECT_KEYS = ("command", "pattern", "query", "url", "skill", "name", "description", "prompt")


class ConversationChange(NamedTuple):
    file: str
    op: str
    lines_delta: int | None
    lines_added: int | None
    lines_removed: int | None
    moved_from: str | None
    via: str
    diff: str | None


class ConversationCall(NamedTuple):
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
    result_is_excerpt: bool = False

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


class ConversationEntry(NamedTuple):
    """`kind` is user, assistant, reasoning, harness, compaction, tool, change or event.

    Turns count from 0. One starts at the session's first message, and one at each later prompt.
    """

    session: str
    kind: str
    at: int
    message: str | None = None
    text: str = ""
    model: str | None = None
    call: ConversationCall | None = None
    changes: tuple[ConversationChange, ...] = ()
    turn: int = 0


class ConversationChunk(NamedTuple):
    """Part of a conversation. Each text and call has a fixed position, counted from 0.

    Events and changes that belong to no call have none: they are placed by their time.
    """

    entries: list[tuple[int | None, ConversationEntry]]
    start: int
    stop: int
    total: int


_SHOWN_PARTS = "p.session_id = ?1 AND p.kind != 'tool_result'"
_PARTS = f"""
    SELECT p.kind, p.at, p.message_id, CASE WHEN c.id ISNULL THEN p.text ELSE '' END, m.seq,
        m.actor, m.model, c.id, c.name, c.family, c.file, c.status, c.exit_code, c.logged_cause,
        c.ended_at, c.child_session_id, c.input_json, c.result_is_excerpt
    FROM part p JOIN message m ON m.id = p.message_id LEFT JOIN tool_call c ON c.id = p.tool_call_id
    WHERE {_SHOWN_PARTS} AND p.rowid BETWEEN ?2 AND ?3 ORDER BY p.rowid
"""
_OF_CALLS = """tool_call_id IN (
    SELECT tool_call_id FROM part WHERE session_id = ?1 AND rowid BETWEEN ?2 AND ?3)"""
_CHANGES = """
    SELECT tool_call_id, at, rowid FROM file_change WHERE session_id = ?1 AND {} ORDER BY at, rowid
"""
_CHANGE = """
    SELECT path, op, lines_delta, lines_added, lines_removed, moved_from, via, diff
    FROM file_change WHERE rowid = ?
"""
_LATER_TURNS = """
    SELECT m.seq, t.started_at FROM turn t JOIN message m ON m.id = t.message_id
    WHERE t.session_id = ? AND t.seq > 0 ORDER BY t.seq
"""
_EVENTS = "SELECT kind, at, data_json FROM event WHERE session_id = ?"
_TEXT = "SELECT text FROM part WHERE rowid = ?"
_RESULTS = f"""
    SELECT tool_call_id, rowid FROM part
    WHERE session_id = ?1 AND kind = 'tool_result' AND {_OF_CALLS}
"""
_POSITIONS = f"""
    SELECT (SELECT count(*) FROM part p WHERE {_SHOWN_PARTS} AND p.rowid < found.rowid), kind
    FROM part found WHERE session_id = ?1 AND kind != 'tool_result' AND (
        ?2 IN (message_id, tool_call_id) OR tool_call_id IN (
            SELECT tool_call_id FROM part WHERE session_id = ?1 AND message_id = ?2))
    ORDER BY rowid LIMIT 20
"""


def read_conversation(
    warehouse: Warehouse,
    session_id: str,
    turns: Container[int] | None = None,
    kinds: Container[str] | None = None,
) -> Iterator[ConversationEntry]:
    """Yield a session's entries, or those of some turns and kinds, without its subagents'."""

    def is_wanted(turn: int, kind: str) -> bool:
        return (turns is None or turn in turns) and (kinds is None or kind in kinds)

    others = (
        each for each in _unnumbered(warehouse, session_id) if is_wanted(each.turn, each.kind)
    )
    return merge(_parts(warehouse, session_id, is_wanted=is_wanted), others, key=attrgetter("at"))


def count_turns(warehouse: Warehouse, session_id: str) -> int:
    return int(warehouse.value("SELECT count(*) FROM turn WHERE session_id = ?", (session_id,)))


def read_chunk(warehouse: Warehouse, session_id: str, start: int, length: int) -> ConversationChunk:
    """Return `length` positions of a conversation. Consecutive chunks add up to all of it."""
    outline = warehouse.db.execute(
        f"SELECT at, rowid FROM part p WHERE {_SHOWN_PARTS} ORDER BY rowid", (session_id,)
    ).fetchall()
    total = len(outline)
    if start and start >= total:
        return ConversationChunk([], total, total, total)
    stop = min(start + length, total)
    # An entry with no position comes before the first part that is later than it.
    earliest = max(outline[:start])[0] if start else -inf
    latest = max(outline[:stop])[0] if stop < total else inf
    unnumbered = [(None, entry) for entry in _unnumbered(warehouse, session_id, earliest, latest)]
    rowids = (outline[start][1], outline[stop - 1][1]) if outline else (0, 0)
    parts = enumerate(_parts(warehouse, session_id, *rowids), start)
    return ConversationChunk(
        list(merge(parts, unnumbered, key=lambda pair: pair[1].at)), start, stop, total
    )


def count_positions(warehouse: Warehouse, session_id: str) -> int:
    return int(warehouse.value(f"SELECT count(*) FROM part p WHERE {_SHOWN_PARTS}", (session_id,)))


def find_positions(
    warehouse: Warehouse, session_id: str, record_id: str, preferred: str | None = None
) -> list[int]:
    """Return the first positions of a message or call. Tool output has its call's position.

    If the message has parts of the `preferred` kind, only those count.
    """
    rows = warehouse.db.execute(_POSITIONS, (session_id, record_id)).fetchall()
    return [at for at, kind in rows if kind == preferred] or [at for at, _ in rows]


def _parts(
    warehouse: Warehouse,
    session_id: str,
    first_row: float = -inf,
    last_row: float = inf,
    is_wanted: Callable[[int, str], bool] = lambda turn, kind: True,
) -> Iterator[ConversationEntry]:
    db, parameters = warehouse.db, (session_id, first_row, last_row)
    # Keep only row ids: the results and diffs of a long session can run to gigabytes.
    results = dict(db.execute(_RESULTS, parameters))
    changes: defaultdict[str, list[int]] = defaultdict(list)
    for call_id, _, rowid in db.execute(_CHANGES.format(_OF_CALLS), parameters):
        changes[call_id].append(rowid)
    rows = db.execute(_PARTS, parameters)
    starts = [seq for seq, _ in db.execute(_LATER_TURNS, (session_id,))]
    for kind, at, message, text, seq, actor, model, *fields, is_excerpt in rows:
        call_id, turn = fields[0], bisect_right(starts, seq)
        kind = "tool" if call_id else actor if kind == "text" else kind
        if not is_wanted(turn, kind):
            continue
        if call_id:
            result = warehouse.value(_TEXT, (results[call_id],)) if call_id in results else None
            made = tuple(_change(warehouse, rowid) for rowid in changes.get(call_id, ()))
            call = ConversationCall._make((*fields, result, bool(is_excerpt)))
            yield ConversationEntry(session_id, kind, at, message, "", model, call, made, turn)
        else:
            yield ConversationEntry(session_id, kind, at, message, text, model, turn=turn)


def _change(warehouse: Warehouse, rowid: int) -> ConversationChange:
    return ConversationChange._make(warehouse.db.execute(_CHANGE, (rowid,)).fetchone())


def _unnumbered(
    warehouse: Warehouse, session_id: str, earliest: float = -inf, latest: float = inf
) -> list[ConversationEntry]:
    """Return the entries that have no position: events, and changes that belong to no call."""
    db, entries = warehouse.db, []
    for kind, at, data in db.execute(_EVENTS, (session_id,)):
        if kind in EVENT_TEXTS and earliest <= at < latest:
            text = EVENT_TEXTS[kind](json.loads(data))
            entries.append(ConversationEntry(session_id, "event", at, text=text))
    for _, at, rowid in db.execute(_CHANGES.format("tool_call_id ISNULL"), (session_id,)):
        if earliest <= at < latest:
            change = _change(warehouse, rowid)
            entries.append(ConversationEntry(session_id, "change", at, changes=(change,)))
    starts = [at for _, at in db.execute(_LATER_TURNS, (session_id,))]
    entries.sort(key=attrgetter("at"))
    return [entry._replace(turn=bisect_right(starts, entry.at)) for entry in entries]
