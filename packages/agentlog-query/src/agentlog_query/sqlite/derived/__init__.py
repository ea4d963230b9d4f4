"""All that is worked out from imported rows. The indexer calls this within its transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from agentlog_query.sqlite.derived.activity import read_turns
from agentlog_query.sqlite.derived.echoed_changes import set_aside_echoes
from agentlog_query.sqlite.derived.launch_calls import write_launches
from agentlog_query.sqlite.derived.lineage import update_lineage
from agentlog_query.sqlite.derived.links import update_links
from agentlog_query.sqlite.derived.nesting import update_nesting
from agentlog_query.sqlite.derived.rule_labels import (
    remove_rule_labels,
    write_call_labels,
    write_initiators,
)
from agentlog_query.sqlite.derived.turns import write_turns
from agentlog_query.sqlite.usage_slots import write_slots


def update(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Bring everything up to date after these sessions were added to, rebuilt or deleted."""
    for session_id in sorted(session_ids):
        set_aside_echoes(db, session_id)
        turns = read_turns(db, session_id)
        write_turns(db, session_id, turns)
        write_call_labels(db, session_id, turns)
        write_launches(db, session_id, turns)
    affected = update_links(db, session_ids, update_lineage(db, session_ids))
    update_nesting(db, affected)
    write_initiators(db, sorted(affected))
    write_slots(db, session_ids)


def remove(db: sqlite3.Connection, session_id: str) -> None:
    """Drop what no `per_session` table covers, just before a session's rows are deleted.

    Model labels stay. So do links, by which `update` finds the sessions that depended on this one.
    """
    remove_rule_labels(db, session_id)
