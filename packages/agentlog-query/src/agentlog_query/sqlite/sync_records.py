"""The tables in which `sync` notes its runs, the agents, and the sources that it has read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_query.sqlite.database import Database

_KEPT_RUNS = 100
_SAVE_HARNESS = """
    INSERT INTO harness (id, name, default_agent, is_found, location, location_variables,
        version_seen, notice, problem, filter_alias, checked_at)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?1, ?10)
    ON CONFLICT (id) DO UPDATE SET name = ?2, default_agent = ?3, is_found = ?4, location = ?5,
        location_variables = ?6, version_seen = coalesce(?7, version_seen),
        notice = CASE WHEN ?7 ISNULL THEN notice ELSE ?8 END, problem = ?9, checked_at = ?10
"""


class SourceState(NamedTuple):
    """What the source's cursor said after the last sync that read it."""

    harness: str
    locator: str
    fingerprint: str
    parser_version: int
    sessions: int
    damaged_lines: int


class HarnessState(NamedTuple):
    """`version_seen` and `notice` keep their former values when no version is given."""

    id: str
    name: str
    default_agent: str
    is_found: bool
    location: str
    location_variables: Sequence[str]
    version_seen: str | None
    notice: str | None
    problem: str | None


def known_sources(warehouse: Database, harness: str) -> dict[str, SourceState]:
    """Return what the last syncs saw of an agent's store, by locator."""
    query = f"SELECT {', '.join(SourceState._fields)} FROM source_state WHERE harness = ?"
    return {row[1]: SourceState._make(row) for row in warehouse.db.execute(query, (harness,))}


def save_sources(warehouse: Database, sources: Iterable[SourceState]) -> None:
    with warehouse.writing() as db:
        db.executemany(
            f"INSERT OR REPLACE INTO source_state (imported_at, {', '.join(SourceState._fields)})"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((now_ms(), *source) for source in sources),
        )


def clear_sources(warehouse: Database) -> None:
    """Have the next sync look at every source, changed or not."""
    warehouse.db.execute("DELETE FROM source_state")


def save_harnesses(warehouse: Database, harnesses: Iterable[HarnessState]) -> None:
    with warehouse.writing() as db:
        for harness in harnesses:
            variables = json.dumps(harness.location_variables)
            db.execute(_SAVE_HARNESS, (*harness._replace(location_variables=variables), now_ms()))


def harness_problems(warehouse: Database) -> dict[str, str]:
    """Return what the last sync could not read, by agent."""
    return dict(warehouse.db.execute("SELECT id, problem FROM harness WHERE problem NOTNULL"))


def unfinished_run(warehouse: Database) -> str | None:
    """Return why the last sync did not finish, if it failed, was killed or is still running."""
    query = "SELECT outcome, error FROM sync_run ORDER BY id DESC LIMIT 1"
    outcome, error = warehouse.db.execute(query).fetchone() or ("ok", None)
    return None if outcome in ("ok", "partial") else error or "it was stopped"


def start_run(warehouse: Database) -> int:
    warehouse.db.execute("INSERT INTO sync_run (started_at) VALUES (?)", (now_ms(),))
    return int(warehouse.value("SELECT last_insert_rowid()"))


def end_run(warehouse: Database, run: int, outcome: str, error: str | None) -> None:
    with warehouse.writing() as db:
        db.execute(
            "UPDATE sync_run SET ended_at = ?, outcome = ?, error = ? WHERE id = ?",
            (now_ms(), outcome, error, run),
        )
        db.execute("DELETE FROM sync_run WHERE id <= ?", (run - _KEPT_RUNS,))


def has_synced(warehouse: Database) -> bool:
    """Tell whether the user has ever asked for their agents' history to be imported."""
    return bool(warehouse.value("SELECT 1 FROM sync_run LIMIT 1"))
