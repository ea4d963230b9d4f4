"""Finding sessions that hold the same history, so that it is counted once."""

from __future__ import annotations

import sqlite3

# A fork opens with the same record as its origin, or names it.
_RELATIVES = """
    SELECT other.id FROM session own JOIN session other ON other.opening = own.opening
    WHERE own.id = ?1 AND other.id != ?1 AND other.repo_root IS own.repo_root
    UNION SELECT origin_id FROM copied_history WHERE session_id = ?1
    UNION SELECT session_id FROM copied_history WHERE origin_id = ?1
        OR origin_id IN (SELECT origin_id FROM copied_history WHERE session_id = ?1)
"""
_SHARES_A_MESSAGE = """
    SELECT 1 FROM message own JOIN message other
        ON other.id = ?2 || substr(own.id, length(?1) + 1) AND other.created_at = own.created_at
    WHERE own.session_id = ?1 LIMIT 1
"""
# Someone else's session must not take records from one of the user's own by repeating their ids.
_RANK = """
    SELECT coalesce((SELECT is_received FROM session WHERE id = ?1), 0),
        (SELECT count(*) FROM copied_history WHERE session_id = ?1)
"""


def overlapping_family(db: sqlite3.Connection, session_id: str) -> list[str]:
    """Return a session and its relatives, origins first, if it has a message that one also has."""
    relatives = _relatives(db, session_id)
    if not any(
        db.execute(_SHARES_A_MESSAGE, (session_id, other)).fetchone() for other in relatives
    ):
        return []
    family, waiting = {session_id}, relatives
    while waiting:
        family |= waiting
        waiting = {other for member in waiting for other in _relatives(db, member)} - family
    return sorted(family, key=lambda member: (db.execute(_RANK, (member,)).fetchone(), member))


def _relatives(db: sqlite3.Connection, session_id: str) -> set[str]:
    return {row[0] for row in db.execute(_RELATIVES, (session_id,))} - {session_id}
