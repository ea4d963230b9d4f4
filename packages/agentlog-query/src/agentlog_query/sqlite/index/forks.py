"""Deciding which session a fork's copied history is counted in, so that it is counted once.

The builder only notes the signs of a fork: a session's first record, and the origins that its
records name. Sessions related by those form a family. If two of them share a message, the indexer
builds the family again, origins first, and each record goes to the first session that has it.
"""

from __future__ import annotations

import sqlite3
from functools import cache, partial

from agentlog_format import Record
from agentlog_format.times import to_ms
from agentlog_query.sqlite.derived.lineage import reachable
from agentlog_writer.home import Home
from agentlog_writer.home.removals import find_removal

# A fork opens with the same record as its origin, or names it.
_RELATIVES = """
    SELECT other.id FROM session own JOIN session other ON other.opening = own.opening
    WHERE own.id = ?1 AND other.id != ?1 AND other.repo_root IS own.repo_root
    UNION SELECT origin_id FROM copied_history WHERE session_id = ?1
    UNION SELECT session_id FROM copied_history WHERE origin_id = ?1
        OR origin_id IN (SELECT origin_id FROM copied_history WHERE session_id = ?1)
"""
# A copy that is indexed in steps may have only the later parts of a message left.
_SHARES_A_MESSAGE = """
    SELECT 1 FROM message own JOIN message other ON other.id = ?2 || substr(own.id, length(?1) + 1)
        AND own.created_at <= other.completed_at AND other.created_at <= own.completed_at
    WHERE own.session_id = ?1 LIMIT 1
"""
# Someone else's session must not take records from one of the user's own by repeating their ids.
_RANK = """
    SELECT coalesce((SELECT is_received FROM session WHERE id = ?1), 0),
        (SELECT count(*) FROM copied_history WHERE session_id = ?1)
"""


def relatives_of(db: sqlite3.Connection, session_id: str) -> set[str]:
    return {row[0] for row in db.execute(_RELATIVES, (session_id,))} - {session_id}


def overlapping_family(db: sqlite3.Connection, session_id: str) -> list[str]:
    """Return a session and its relatives, origins first, if it has a message that one also has."""
    relatives = relatives_of(db, session_id)
    if not any(
        db.execute(_SHARES_A_MESSAGE, (session_id, other)).fetchone() for other in relatives
    ):
        return []
    family = reachable(db, _RELATIVES, [session_id])
    return sorted(family, key=lambda member: (db.execute(_RANK, (member,)).fetchone(), member))


class CopyFilter:
    """Recognises copied records, while one session or the sessions of one family are read."""

    def __init__(self, home: Home, *, is_family: bool = False) -> None:
        self._removal_of = cache(partial(find_removal, home))
        self._is_family = is_family
        self._counted: set[tuple[str, int]] = set()

    def is_counted_elsewhere(self, record: Record) -> bool:
        """Tell whether an earlier session has this record, or had it before it was removed."""
        removal = record.origin and self._removal_of(record.origin)
        if removal and removal.bars(to_ms(record.t)):
            return True
        if self._is_family and record.id:
            key = record.id, to_ms(record.t)
            if key in self._counted:
                return True
            self._counted.add(key)
        return False
