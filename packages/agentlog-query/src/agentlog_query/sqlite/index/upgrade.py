"""Indexing every session again, after the rules that make rows have changed."""

from __future__ import annotations

from agentlog_query.model import RULES_VERSION
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.indexer import TRANSACTION_BYTES, Indexer

_SESSIONS_AFTER = """
    SELECT id, (SELECT total(size) FROM log_file WHERE session_id = session.id) FROM session
    WHERE id > ? ORDER BY id LIMIT 1000
"""


def apply_current_rules(warehouse: Database) -> None:
    """Work in short transactions, so that reads go on and a run that is killed is continued."""
    indexer, version = Indexer(warehouse), str(RULES_VERSION)
    while warehouse.state(states.RULES) != version:
        with indexer.transaction():
            # Until the work is finished, the state is the version and the last session done.
            working_on, _, last = (warehouse.state(states.RULES) or "").partition(" ")
            if working_on == version and not last:
                return  # Another process has just finished it.
            after = last if working_on == version else ""
            progress, bytes_read = version, 0
            for session_id, size in warehouse.db.execute(_SESSIONS_AFTER, (after,)).fetchall():
                indexer.rebuild([session_id])
                progress, bytes_read = f"{version} {session_id}", bytes_read + size
                if bytes_read > TRANSACTION_BYTES:
                    break
            warehouse.set_state(states.RULES, progress)
