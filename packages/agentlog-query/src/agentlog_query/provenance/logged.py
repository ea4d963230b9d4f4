"""The files that agents changed, from the logs alone."""

from __future__ import annotations

from agentlog_query.provenance.reasons import Explanation, Reasons
from agentlog_query.selection import Page
from agentlog_query.sqlite.sql_parts import in_repository, limit_clause
from agentlog_query.warehouse import Warehouse

_CHANGES = f"""
    SELECT c.rowid FROM file_change c JOIN session s ON s.id = c.session_id
    WHERE path = ?1 AND ({in_repository("?2")} OR ifnull(project, '') = ?2)
    ORDER BY at DESC, c.rowid DESC LIMIT ? OFFSET ?
"""
_ANY_CHANGE = f"""
    SELECT 1 FROM file_change JOIN session s ON s.id = session_id
    WHERE path = ?1 AND {in_repository("?2")}
"""
_CHANGE_ROW = "SELECT rowid FROM file_change WHERE session_id = ? AND at = ? AND tool_call_id IS ?"
_MESSAGE = "SELECT id FROM message WHERE session_id = ? AND seq = ?"


def logged_changes(warehouse: Warehouse, root: str, path: str, limit: int = 0) -> Page[Explanation]:
    """Return the changes logged under one name, newest first. `root` may be a project's id."""
    rows = warehouse.db.execute(_CHANGES, (path, root, *limit_clause(limit).parameters)).fetchall()
    return Page((row for (row,) in rows), limit).map(Reasons(warehouse).change)


def has_logged_change(warehouse: Warehouse, root: str, path: str) -> bool:
    return bool(warehouse.value(_ANY_CHANGE, (path, root)))


def prompt_before_change(
    warehouse: Warehouse, session_id: str, at: int, call_id: str | None
) -> str | None:
    """Return the id of the message that asked for a change, given by its time and its call."""
    row = warehouse.value(_CHANGE_ROW, (session_id, at, call_id))
    seq = None if row is None else Reasons(warehouse).request(row).seq
    message: str | None = warehouse.value(_MESSAGE, (session_id, seq))
    return message
