"""Changes that a client credited to its command, though someone else made them meanwhile.

Claude Code reports all that changed in the working tree while a command ran, by whoever's hand.
OpenCode does so for a whole step, from the moment it asks the model. Such an echo is moved from
`file_change` to `echoed_change`, and moved back if the change that it repeats is withdrawn.
"""

from __future__ import annotations

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_format.fingerprints import fingerprints_of, parse_fingerprints
from agentlog_query.sqlite.schema.imported import FILE_CHANGE

# How far apart two records of one change may lie.
_LONGEST_COMMAND_MS = 3_600_000
_CREDITED, _ECHOED = _TABLES = ("file_change", "echoed_change")
_COLUMNS = ", ".join(column.name for column in FILE_CHANGE.parsed_columns())

# The session may have either part, since either log may be indexed first.
_PAIRS = " UNION ALL ".join(
    f"""
    SELECT '{own}', own.rowid, '{other}', other.rowid FROM {own} own CROSS JOIN {other} other
    JOIN session ours ON ours.id = own.session_id
    JOIN session theirs ON theirs.id = other.session_id
    WHERE own.session_id = ?1 AND other.session_id != ?1 AND other.path = own.path
        AND other.at BETWEEN own.at - {_LONGEST_COMMAND_MS} AND own.at + {_LONGEST_COMMAND_MS}
        AND 'client' IN (own.via, other.via)
        AND ours.repo_root IS theirs.repo_root AND ours.worktree IS theirs.worktree
    """
    for own in _TABLES
    for other in _TABLES
)
# The id of an OpenCode change opens with that of its step's message.
_CHANGE = """
    SELECT change.session_id, change.record_id, change.via, change.path, change.diff,
        change.fingerprints, coalesce(step.requested_at, call.started_at, change.at), change.at,
        coalesce(call.input_json, (
            SELECT group_concat(input_json) FROM tool_call
            WHERE session_id = change.session_id AND message_id = step.id AND family = 'shell'
        ), '')
    FROM {} change
    LEFT JOIN tool_call call ON call.id = change.tool_call_id
    LEFT JOIN message step ON change.via = 'client' AND change.session_id LIKE 'opencode:%'
        AND step.id = change.session_id || '/'
            || substr(change.record_id, 1, instr(change.record_id, ':') - 1)
    WHERE change.rowid = ?
"""
# After an undo or a fork a step is read again, when the times of its files may be lost. The first
# verdict holds. A name that ends in a slash stands for the files in that folder.
_DISOWNED = """
    SELECT change.rowid, event.session_id FROM event
    CROSS JOIN json_each(event.data_json, '$.files') file CROSS JOIN {} change
    WHERE event.session_id IN (
            SELECT ?1 UNION SELECT origin_id FROM copied_history WHERE session_id = ?1
        )
        AND event.kind = 'changes-unknown' AND change.via = 'client'
        AND json_extract(event.data_json, '$.messageId') NOTNULL
        AND change.path BETWEEN file.value
            AND CASE WHEN file.value LIKE '%/' THEN file.value || char(1114111) ELSE file.value END
        AND instr(
            event.session_id || '/' || change.record_id,
            json_extract(event.data_json, '$.messageId') || ':'
        ) = 1
"""
# As the indexer does in `file_change`, when a later record supplies a change's lines.
_DELETE_REPLACED = """
    DELETE FROM echoed_change WHERE session_id = ?1 AND lines_added ISNULL AND EXISTS (
        SELECT 1 FROM file_change later WHERE later.path = echoed_change.path
            AND later.tool_call_id = echoed_change.tool_call_id)
"""


class Change(NamedTuple):
    """A row of either table."""

    table: str
    row: int
    session: str
    record_id: str
    via: str
    path: str
    diff: str | None
    fingerprints: str | None
    # It was made between these times.
    began: int
    ended: int
    # The input of the calls that it is credited to.
    given: str


def set_aside_echoes(db: sqlite3.Connection, session_id: str) -> None:
    """Credit such a change only to the session that made it, or to none if that is not known."""
    db.execute(_DELETE_REPLACED, (session_id,))
    involved = "FROM echoed_change WHERE session_id = ?1 OR other_session_id = ?1"
    before = db.execute(f"SELECT rowid, session_id {involved}", (session_id,)).fetchall()
    # Another session's echo of this one may also repeat a third.
    found: dict[tuple[str, int], str] = {}
    for session in sorted({session_id, *(session for _, session in before)}):
        for table in _TABLES:
            disowned = db.execute(_DISOWNED.format(table), (session,))
            found.update(((table, row), other) for row, other in disowned)
        found.update(((echo.table, echo.row), real.session) for echo, real in echoes(db, session))
    for row, _ in before:
        if (_ECHOED, row) not in found:
            copy = f"INSERT INTO file_change ({_COLUMNS}) SELECT {_COLUMNS} FROM echoed_change"
            db.execute(f"{copy} WHERE rowid = ?", (row,))
            db.execute("DELETE FROM echoed_change WHERE rowid = ?", (row,))
    for (table, row), other in sorted(found.items()):
        if table == _ECHOED:
            db.execute(
                "UPDATE echoed_change SET other_session_id = ? WHERE rowid = ?", (other, row)
            )
        else:
            copy = f"INSERT INTO echoed_change ({_COLUMNS}, other_session_id) SELECT {_COLUMNS}, ?"
            db.execute(f"{copy} FROM file_change WHERE rowid = ?", (other, row))
            db.execute("DELETE FROM file_change WHERE rowid = ?", (row,))


def echoes(db: sqlite3.Connection, session_id: str) -> Iterator[tuple[Change, Change]]:
    """Yield each echo with the change that it repeats, where either is this session's."""
    pairs = [(pair[:2], pair[2:]) for pair in db.execute(_PAIRS, (session_id,))]
    changes = {
        (table, row): Change(table, row, *db.execute(_CHANGE.format(table), (row,)).fetchone())
        for table, row in {place for pair in pairs for place in pair}
    }
    for one, other in ((changes[own], changes[other]) for own, other in pairs):
        if one.began < other.ended and other.began < one.ended and _may_be_same(one, other):
            for change, rival in ((one, other), (other, one)):
                # Of two reports, the true one is that of the command which names the file.
                is_maker = rival.via == "client" and _names_file(change) and not _names_file(rival)
                if change.via == "client" and not is_maker:
                    yield change, rival


def _may_be_same(one: Change, other: Change) -> bool:
    if one.diff and other.diff:
        return bool(_changed_lines(one.diff) & _changed_lines(other.diff))
    ours, theirs = _fingerprints(one), _fingerprints(other)
    return bool(ours & theirs or not (ours and theirs))


def _names_file(change: Change) -> bool:
    name = re.escape(posixpath.basename(change.path))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", change.given))


def _changed_lines(diff: str) -> set[str]:
    return {"".join(line.split()) for line in diff.split("\n") if not line.startswith("@@")}


def _fingerprints(change: Change) -> set[int]:
    hunks = parse_fingerprints(change.fingerprints or fingerprints_of(change.diff or ""))
    return {each for hunk in hunks for each in hunk.fingerprints}
