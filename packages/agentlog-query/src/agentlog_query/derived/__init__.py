"""All that is worked out from imported rows. The indexer calls this within its transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from agentlog_query.derived.lineage import update_lineage


def update(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Bring everything up to date after these sessions were added to, rebuilt or deleted."""
    update_lineage(db, session_ids)


def remove(db: sqlite3.Connection, session_id: str) -> None:
    """Drop what no `per_session` table covers, just before a session's rows are deleted."""
    db.execute("DELETE FROM link WHERE ?1 IN (parent_session_id, child_session_id)", (session_id,))
