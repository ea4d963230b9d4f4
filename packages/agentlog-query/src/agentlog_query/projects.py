"""Projects, their checkouts here, and the other folders that their sessions ran in."""

from __future__ import annotations

import os
from collections import Counter
from typing import NamedTuple

from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import Sql, all_of, in_repository
from agentlog_query.store import Store
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.paths import is_local

CHECKOUT_HERE = "checkout here"

_PROJECT_AT = "SELECT project FROM checkout WHERE root = ?"
_RECENT = """
    SELECT id, name FROM project WHERE id IN (
        SELECT project FROM session GROUP BY project ORDER BY max(ended_at) DESC LIMIT ?
    ) ORDER BY lower(name)
"""
# A project that is checked out here is not looking for a home, and a pulled log has one.
_UNLINKED = """
    SELECT repo_root, min(is_received), repo_root IN (SELECT root FROM checkout) FROM session s
    WHERE project NOT IN (SELECT project FROM checkout) AND ifnull(received_in, '') = '' AND {}
    GROUP BY repo_root ORDER BY count(*) DESC, repo_root
"""
_CHANGED_FILE = """
    s.id IN (SELECT session_id FROM file_change
        WHERE path = ? OR substr(?, -length(path) - 1) = '/' || path OR substr(path, ?) = '/' || ?)
"""


class Project(NamedTuple):
    id: str
    name: str


class LinkedFolder(NamedTuple):
    """A folder in which sessions of a project ran, and why they count as that project's."""

    folder: str
    project: str
    project_name: str
    sessions: int
    reason: str


def project_at(warehouse: Warehouse, root: str) -> Project:
    """Return the project of a main checkout."""
    warehouse.learn_checkout(root)
    return project_named(warehouse, warehouse.value(_PROJECT_AT, (root,)) or root)


def project_named(store: Store, project: str) -> Project:
    name = store.value("SELECT name FROM project WHERE id = ?", (project,))
    return Project(project, name or os.path.basename(project))


def recent_projects(store: Store, limit: int) -> list[Project]:
    """Return the projects that were worked on last, sorted by name."""
    return list(map(Project._make, store.db.execute(_RECENT, (limit,))))


def checkouts_of(warehouse: Warehouse, project: str) -> list[str]:
    """Return the folders here that hold a project, or did when they were last seen."""
    rows = warehouse.db.execute("SELECT root FROM checkout WHERE project = ?", (project,))
    return [root for (root,) in rows]


def all_checkouts(warehouse: Warehouse) -> list[str]:
    return [root for (root,) in warehouse.db.execute("SELECT root FROM checkout")]


def projects_of_sessions(warehouse: Warehouse) -> dict[str, tuple[str, str]]:
    """Return the project and the folder of each session but subagents."""
    query = "SELECT id, project, repo_root FROM session WHERE id = root_session_id"
    return {session: (project, root) for session, project, root in warehouse.db.execute(query)}


def linked_folders(warehouse: Warehouse, root: str | None) -> list[LinkedFolder]:
    """Return the other folders of the project at `root`, or the tied folders of all projects."""
    from agentlog_query.sqlite.session_places import session_places
    from agentlog_writer.home.projects import NOT_TYING, Projects

    projects, tops = Projects(warehouse.home), projects_of_sessions(warehouse)
    if projects.damage:
        raise projects.damage
    wanted = root and project_at(warehouse, root).id
    found: Counter[tuple[str, str, str]] = Counter()
    for place in session_places(warehouse):
        folder, project = place.root, place.project
        if not (folder and project and place.session in tops) or place.received_in:
            continue
        if (tie := projects.tie_of(place)) and tie.reason in NOT_TYING:
            continue
        if tie or (projects.project_at(folder) != project and project != folder):
            found[project, folder, tie.reason if tie else "origin"] += 1
        elif wanted and folder != root:
            found[project, folder, CHECKOUT_HERE] += 1
    return [
        LinkedFolder(folder, *project_named(warehouse, project), sessions, reason)
        for (project, folder, reason), sessions in sorted(found.items())
        if wanted in (None, project)
    ]


def unlinked_folders(
    warehouse: Warehouse, root: str, selection: Selection | None = None, path: str | None = None
) -> list[str]:
    """Return the folders that are gone and may belong to the project at `root`, busiest first.

    With `selection`, their sessions match its filter. With `path`, they changed a file so named.
    """
    from agentlog_query.scoping.conditions import session_condition

    outside = f"NOT coalesce({in_repository('?')}, 0)"
    conditions = [Sql(outside, (root,) * outside.count("?"))]
    if selection:
        # Only a tie can show whose changes are in a commit, so any folder's may be.
        anywhere = selection._replace(root=None, commits=())
        conditions.append(session_condition(warehouse, anywhere))
    if path:
        conditions.append(Sql(_CHANGED_FILE, (path, path, -len(path) - 1, path)))
    return [
        folder
        for folder, is_received, was_reused in warehouse.db.execute(
            *all_of(conditions).inside(_UNLINKED)
        )
        if folder
        and (is_received or was_reused or not (is_local(folder) and os.path.isdir(folder)))
    ]


def sessions_stamp(warehouse: Warehouse) -> str:
    """Return a text that differs once a session has grown, or a checkout has changed."""
    totals = "SELECT count(*), total(last_record_at % 1000000007), count(remote) FROM session"
    return str([warehouse.db.execute(q).fetchall() for q in (totals, "SELECT * FROM checkout")])
