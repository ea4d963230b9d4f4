"""Where each session ran, in the form that the rules for projects take."""

from __future__ import annotations

from agentlog_query.sqlite.database import Database
from agentlog_writer.home.projects import SessionPlace

# In the order of the fields of `SessionPlace`.
PLACE_COLUMNS = (
    *("id", "repo_root", "project_dir", "remote", "root_commit", "started_at", "is_received"),
    *("received_in", "project"),
)


def session_places(warehouse: Database) -> list[SessionPlace]:
    """Return the place of every session, subagents included."""
    rows = warehouse.db.execute(f"SELECT {', '.join(PLACE_COLUMNS)} FROM session")
    return list(map(SessionPlace._make, rows))
