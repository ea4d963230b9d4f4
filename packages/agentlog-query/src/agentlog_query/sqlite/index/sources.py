"""Keeping the index in step with imported and pulled logs, which can be replaced or dropped."""

from __future__ import annotations

from agentlog_format.layout import list_logs
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.forks import relatives_of
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.rewriting import purge_later
from agentlog_query.sqlite.label_file import LABELS_UNDER_ID, UNDER_ID, changing_labels
from agentlog_query.sqlite.log_folders import COUNTED, changed_folders, received_folders
from agentlog_query.sqlite.shared_queries import OWNER_ID

# "0" is the character after "/".
_LOGS_IN = "SELECT path, session_id, role FROM log_file WHERE path > ?1 || '/' AND path < ?1 || '0'"
_NOT_A_SUBAGENTS = f"""
    {OWNER_ID} NOT IN (SELECT record_id FROM label_input WHERE {UNDER_ID} AND session_id != ?1)
"""


def index_sources(warehouse: Database) -> None:
    """Index what has changed in any source, and delete the rows of the logs that are gone."""
    stamp, indexer = warehouse.current_stamp(states.RECEIVED), Indexer(warehouse)
    folders = received_folders(warehouse.home)
    names = {folder.written.name for folder in folders}
    for name in set(warehouse.listed(states.SOURCES)) - names:
        _drop_missing_logs(warehouse, indexer, name)
    warehouse.set_list(states.SOURCES, names)
    for folder in changed_folders(warehouse, folders):
        # The digest comes first, so that a log which goes meanwhile is noticed the next time.
        digest = folder.take_digest()
        _drop_missing_logs(warehouse, indexer, folder.written.name)
        indexer.index_logs(indexer.changed_logs(folder))
        warehouse.set_state(folder.state_name, digest)
    if warehouse.state(states.DROPPED):
        _erase_labels(warehouse)
    warehouse.set_state(states.RECEIVED, stamp)


def _drop_missing_logs(warehouse: Database, indexer: Indexer, source: str) -> None:
    received, db = warehouse.home.received, warehouse.db
    with indexer.transaction():
        present = {entry.name for entry in list_logs(received / source)}
        rows = db.execute(_LOGS_IN, (f"{received.name}/{source}",))
        missing = [row for row in rows if row[0].rpartition("/")[2] not in present]
        db.executemany("DELETE FROM log_file WHERE path = ?", [row[:1] for row in missing])
        if lost := {session_id for _, session_id, role in missing if role == COUNTED}:
            # A fork's copied records may have been counted in one of them.
            for session_id in sorted(lost.union(*(relatives_of(db, each) for each in lost))):
                indexer.rebuild([session_id])
            warehouse.set_list(states.DROPPED, lost.union(warehouse.listed(states.DROPPED)))
            purge_later(warehouse)


def _erase_labels(warehouse: Database) -> None:
    """A model's summary must not outlast its session. One whose log was replaced is back by now."""
    with warehouse.writing(), changing_labels(warehouse) as execute:
        for session_id in warehouse.listed(states.DROPPED):
            if not warehouse.value("SELECT 1 FROM session WHERE id = ?", (session_id,)):
                execute(f"DELETE {LABELS_UNDER_ID} AND {_NOT_A_SUBAGENTS}", (session_id,))
                execute("DELETE FROM label_input WHERE session_id = ?", (session_id,))
        warehouse.set_state(states.DROPPED, None)
