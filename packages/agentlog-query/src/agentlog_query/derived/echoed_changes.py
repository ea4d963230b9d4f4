"""Changes that a client credited to its command, though someone else made them meanwhile.

Claude Code reports all that changed in the working tree while a command ran, by whoever's hand.
OpenCode does so for a whole step, from the moment it asks the model.
"""

from __future__ import annotations

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

# How far apart two records of one change may lie.
_LONGEST_COMMAND_MS = 3_600_000
# The session may have either part, since either log may be indexed first.
_PAIRS = f"""
    SELECT own.rowid, other.rowid FROM file_change own CROSS JOIN file_change other
    JOIN session ours ON ours.id = own.session_id
    JOIN session theirs ON theirs.id = other.session_id
    WHERE own.session_id = ?1 AND other.session_id != ?1 AND other.path = own.path
        AND other.at BETWEEN own.at - {_LONGEST_COMMAND_MS} AND own.at + {_LONGEST_COMMAND_MS}
        AND 'client' IN (own.via, other.via)
        AND ours.repo_root IS theirs.repo_root AND ours.worktree IS theirs.worktree
"""
# The id of an OpenCode change opens with that of its step's message.
_CHANGE = """
    SELECT change.rowid, change.via, change.path, change.diff,
        coalesce(step.requested_at, call.started_at, change.at), change.at,
        coalesce(call.input_json, (
            SELECT group_concat(input_json) FROM tool_call
            WHERE session_id = change.session_id AND message_id = step.id AND family = 'shell'
        ), '')
    FROM file_change change
    LEFT JOIN tool_call call ON call.id = change.tool_call_id
    LEFT JOIN message step ON change.via = 'client' AND change.session_id LIKE 'opencode:%'
        AND step.id = change.session_id || '/'
            || substr(change.record_id, 1, instr(change.record_id, ':') - 1)
    WHERE change.rowid = ?
"""
# After an undo or a fork a step is read again, when the times of its files may be lost. The first
# verdict holds.
_DISOWNED = """
    SELECT change.rowid FROM event
    CROSS JOIN json_each(event.data_json, '$.files') file CROSS JOIN file_change change
    WHERE event.session_id IN (
            SELECT ?1 UNION SELECT origin_id FROM copied_history WHERE session_id = ?1
        )
        AND event.kind = 'changes-unknown' AND change.path = file.value AND change.via = 'client'
        AND instr(
            event.session_id || '/' || change.record_id,
            json_extract(event.data_json, '$.messageId') || ':'
        ) = 1
"""


class _Change(NamedTuple):
    row: int
    via: str
    path: str
    diff: str | None
    # It was made between these times.
    began: int
    ended: int
    # The input of the calls that it is credited to.
    given: str


def drop_echoed_changes(db: sqlite3.Connection, session_id: str) -> None:
    """Keep such a change only for the session that made it, or for none if that is not known."""
    _drop(db, db.execute(_DISOWNED, (session_id,)).fetchall())
    pairs = db.execute(_PAIRS, (session_id,)).fetchall()
    rows = {row for pair in pairs for row in pair}
    changes = {row: _Change(*db.execute(_CHANGE, (row,)).fetchone()) for row in rows}
    _drop(db, [(row,) for own, other in pairs for row in _echoes(changes[own], changes[other])])


def _drop(db: sqlite3.Connection, rows: list[tuple[int]]) -> None:
    db.executemany("DELETE FROM file_change WHERE rowid = ?", rows)


def _echoes(one: _Change, other: _Change) -> Iterator[int]:
    if one.began >= other.ended or other.began >= one.ended:
        return
    if one.diff and other.diff and not _changed_lines(one.diff) & _changed_lines(other.diff):
        return
    for change, rival in ((one, other), (other, one)):
        # Of two reports, the true one is that of the command which names the file.
        is_maker = rival.via == "client" and _names_file(change) and not _names_file(rival)
        if change.via == "client" and not is_maker:
            yield change.row


def _names_file(change: _Change) -> bool:
    name = re.escape(posixpath.basename(change.path))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", change.given))


def _changed_lines(diff: str) -> set[str]:
    return {"".join(line.split()) for line in diff.split("\n") if not line.startswith("@@")}
