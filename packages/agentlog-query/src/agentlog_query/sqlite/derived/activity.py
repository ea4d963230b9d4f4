"""A session's messages and calls, read once and grouped into turns."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from typing import NamedTuple

import msgspec


class Call(msgspec.Struct, gc=False):
    """`command` is set for a shell call, and `ended_at` only if the log gives it."""

    id: str
    name: str
    family: str
    status: str
    started_at: int
    ended_at: int | None
    exit_code: int | None
    cause: str | None
    command: str | None


class Message(NamedTuple):
    id: str
    actor: str
    kind: str | None
    created_at: int
    completed_at: int
    calls: list[Call]


Turn = list[Message]

# Commands are parsed again whenever their session grows. What is longer is data, not steps.
_COMMAND_CHARS = 100_000
_CALLS = f"""
    SELECT message_id, id, name, family, status, started_at, ended_at, exit_code, logged_cause,
        CASE WHEN family = 'shell' AND json_valid(input_json) THEN
            substr(json_extract(input_json, '$.command'), 1, {_COMMAND_CHARS}) END
    FROM tool_call WHERE session_id = ?
"""
_MESSAGES = """
    SELECT id, actor, kind, created_at, completed_at FROM message WHERE session_id = ? ORDER BY seq
"""


def read_turns(db: sqlite3.Connection, session_id: str) -> list[Turn]:
    """Return a session's turns: one starts at its first message, and at each prompt."""
    calls: defaultdict[str, list[Call]] = defaultdict(list)
    for row in db.execute(_CALLS, (session_id,)):
        calls[row[0]].append(Call(*row[1:]))
    turns: list[Turn] = []
    for message_id, actor, kind, created, completed in db.execute(_MESSAGES, (session_id,)):
        if actor == "user" or not turns:
            turns.append([])
        turns[-1].append(Message(message_id, actor, kind, created, completed, calls[message_id]))
    return turns
