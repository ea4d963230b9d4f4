"""Changes that a client's report credited to its command, though someone else made them.

Capture decides whose change it was, but from one transcript at a time, and the other session may
not have been imported yet. Only the index sees both logs. It moves such an *echo* from
`file_change` to `echoed_change`, and back if the change that it repeats is withdrawn.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_format.fingerprints import fingerprints_of, parse_fingerprints
from agentlog_query.model.rows import ChangeRow
from agentlog_writer.privacy.shell_steps import names_file

# How far apart two records of one change may lie.
_LONGEST_COMMAND_MS = 3_600_000
_ECHOED = "echoed_change"
_TABLES = ("file_change", _ECHOED)
_COLUMNS = ", ".join(ChangeRow.__struct_fields__)

# Changes to the same file in two sessions. Either may be the echo, and be indexed first.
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
# If a report covers a whole request, the id of each change starts with that of its message.
_CHANGE = """
    SELECT change.session_id, change.record_id, change.via, change.path, change.diff,
        change.fingerprints, coalesce(step.requested_at, call.started_at, change.at), change.at,
        coalesce(call.input_json, (
            SELECT group_concat(input_json) FROM tool_call
            WHERE session_id = change.session_id AND message_id = step.id AND family = 'shell'
        ), '')
    FROM {} change
    LEFT JOIN tool_call call ON call.id = change.tool_call_id
    LEFT JOIN message step ON change.via = 'client'
        AND step.id = change.session_id || '/'
            || substr(change.record_id, 1, instr(change.record_id, ':') - 1)
    WHERE change.rowid = ?
"""
# Changes that capture had earlier called unknown. After an undo or a fork it reads a request again,
# when the files' times may be lost, so its first decision holds. A name that ends in a slash stands
# for the files in that folder.
_FIRST_CALLED_UNKNOWN = """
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


class IndexedChange(NamedTuple):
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
    call_input: str


def set_aside_echoes(db: sqlite3.Connection, session_id: str) -> None:
    """Credit such a change only to the session that made it, or to none if that is not known."""
    involved = "FROM echoed_change WHERE session_id = ?1 OR other_session_id = ?1"
    before = db.execute(f"SELECT rowid, session_id {involved}", (session_id,)).fetchall()
    # Another session's echo of this one may also repeat a third.
    found: dict[tuple[str, int], str] = {}
    for session in sorted({session_id, *(session for _, session in before)}):
        for table in _TABLES:
            unknown = db.execute(_FIRST_CALLED_UNKNOWN.format(table), (session,))
            found.update(((table, row), other) for row, other in unknown)
        found.update(((echo.table, echo.row), real.session) for echo, real in echoes(db, session))
    for row, _ in before:
        if (_ECHOED, row) not in found:
            copy = f"INSERT INTO file_change ({_COLUMNS}) SELECT {_COLUMNS} FROM echoed_change"
            db.execute(f"{copy} WHERE rowid = ?", (row,))
            db.execute("DELETE FROM echoed_change WHERE rowid = ?", (row,))
    for (table, row), other in sorted(found.items()):
        if table == _ECHOED:
            update = "UPDATE echoed_change SET other_session_id = ? WHERE rowid = ?"
            db.execute(update, (other, row))
        else:
            copy = f"INSERT INTO echoed_change ({_COLUMNS}, other_session_id) SELECT {_COLUMNS}, ?"
            db.execute(f"{copy} FROM file_change WHERE rowid = ?", (other, row))
            db.execute("DELETE FROM file_change WHERE rowid = ?", (row,))


def echoes(
    db: sqlite3.Connection, session_id: str
) -> Iterator[tuple[IndexedChange, IndexedChange]]:
    """Yield each echo with the change that it repeats, where either is this session's."""
    pairs = [(pair[:2], pair[2:]) for pair in db.execute(_PAIRS, (session_id,))]
    changes = {
        (table, row): IndexedChange(
            table, row, *db.execute(_CHANGE.format(table), (row,)).fetchone()
        )
        for table, row in {place for pair in pairs for place in pair}
    }
    for one, other in ((changes[own], changes[other]) for own, other in pairs):
        if one.began < other.ended and other.began < one.ended and _may_be_same(one, other):
            if one.via == "client" and not _is_true_report(one, other):
                yield one, other
            if other.via == "client" and not _is_true_report(other, one):
                yield other, one


def _is_true_report(report: IndexedChange, other: IndexedChange) -> bool:
    """Of two reports of one change, the true one is that of the only command to name the file."""
    ours, theirs = (names_file(each.call_input, each.path) for each in (report, other))
    return other.via == "client" and ours and not theirs


def _may_be_same(one: IndexedChange, other: IndexedChange) -> bool:
    if one.diff and other.diff:
        return bool(_changed_lines(one.diff) & _changed_lines(other.diff))
    ours, theirs = _fingerprints(one), _fingerprints(other)
    return bool(ours & theirs or not (ours and theirs))


def _changed_lines(diff: str) -> set[str]:
    return {"".join(line.split()) for line in diff.split("\n") if not line.startswith("@@")}


def _fingerprints(change: IndexedChange) -> set[int]:
    hunks = parse_fingerprints(change.fingerprints or fingerprints_of(change.diff or ""))
    return {each for hunk in hunks for each in hunk.fingerprints}
