"""Keeping the index in step with imported and pulled logs, which can be replaced or dropped."""

from __future__ import annotations

from agentlog_format.layout import list_logs
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.forks import relatives_of
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.rewriting import purge_later
from agentlog_query.sqlite.label_file import LABELS_UNDER_ID, changing_labels
from agentlog_query.sqlite.log_folders import COUNTED, changed_folders, received_folders
from agentlog_query.sqlite.shared_queries import OWNER_ID

# "0" is the character after "/".
_LOGS_IN = "SELECT path, session_id, role FROM log_file WHERE path > ?1 || '/' AND path < ?1 || '0'"
_IN_SESSION = f"{OWNER_ID} IN (SELECT record_id FROM label_input WHERE session_id = ?1)"


def index_sources(warehouse: Database) -> None:
    """Index what has changed in any source, and delete the rows of the logs that are gone."""
    stamp, indexer = warehouse.current_stamp(states.RECEIVED), Indexer(warehouse)
    folders = received_folders(warehouse.home)
    names = {folder.written.name for folder in folders}
    changed = changed_folders(warehouse, folders)
    with indexer.transaction():
        looked_at = {folder.written.name for folder in changed}
        looked_at.update(set(warehouse.listed(states.SOURCES)) - names)
        lost = {each for name in looked_at for each in _drop_missing_logs(warehouse, name)}
        # A fork's copied records may have been counted in one of them.
        relatives = {each for session in lost for each in relatives_of(warehouse.db, session)}
        for session_id in sorted(lost | relatives):
            indexer.rebuild([session_id])
        if lost:
            purge_later(warehouse)
        warehouse.set_list(states.SOURCES, names)
    indexer.index_folders(changed)
    _erase_labels(warehouse, lost)
    warehouse.set_state(states.RECEIVED, stamp)


def _drop_missing_logs(warehouse: Database, name: str) -> list[str]:
    """Return the sessions that have lost records with them."""
    received = warehouse.home.received
    present = {entry.name for entry in list_logs(received / name)}
    rows = warehouse.db.execute(_LOGS_IN, (f"{received.name}/{name}",))
    missing = [row for row in rows if row[0].rpartition("/")[2] not in present]
    warehouse.db.executemany("DELETE FROM log_file WHERE path = ?", [row[:1] for row in missing])
    return [session_id for _, session_id, role in missing if role == COUNTED]


def _erase_labels(warehouse: Database, lost: set[str]) -> None:
    """A model's summary must not outlast its session. One whose log was replaced is back by now."""
    if gone := [s for s in lost if not warehouse.value("SELECT 1 FROM session WHERE id = ?", (s,))]:
        with warehouse.writing(), changing_labels(warehouse) as execute:
            for session_id in gone:
                execute(f"DELETE {LABELS_UNDER_ID} AND {_IN_SESSION}", (session_id,))
                execute("DELETE FROM label_input WHERE session_id = ?", (session_id,))
