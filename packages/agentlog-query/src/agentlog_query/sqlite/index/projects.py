"""Giving each session its project, and each project its name."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from agentlog_query.model.rows import SessionRow
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.project_evidence import search_again
from agentlog_query.sqlite.session_places import PLACE_COLUMNS, session_places
from agentlog_writer.home.paths import is_local, with_slashes
from agentlog_writer.home.projects import (
    Projects,
    SessionPlace,
    editing_projects,
    is_hosted,
    note_checkouts,
)
from agentlog_writer.home.repositories import all_repositories

# A checkout here names a project better than the folder of one of its sessions does.
_PROJECT_FOLDERS = """
    SELECT project, 0, min(root) FROM checkout GROUP BY project UNION ALL
    SELECT project, 1, min(repo_root) FROM session WHERE project NOTNULL GROUP BY project
    ORDER BY 2 DESC
"""


class ProjectAssigner:
    """Answers for the indexer, from the home folder's list of checkouts and ties."""

    def __init__(self, warehouse: Database) -> None:
        self._warehouse = warehouse
        self._roots_seen: set[str] = set()
        self._loaded: tuple[str | None, Projects] | None = None

    @property
    def _projects(self) -> Projects:
        stamp = self._warehouse.current_stamp(states.PROJECTS)
        if not self._loaded or self._loaded[0] != stamp:
            self._loaded = stamp, Projects(self._warehouse.home)
        return self._loaded[1]

    def assign(self, session: SessionRow) -> Callable[[str], str]:
        """Set a session's project, and return what makes its logged folders relative."""
        place = SessionPlace._make(getattr(session, column) for column in PLACE_COLUMNS)
        # A path that someone else's log names is never looked at.
        if place.root and place.root not in self._roots_seen and not place.is_received:
            self._roots_seen.add(place.root)
            if is_local(place.root) and not self._projects.is_up_to_date(place.root):
                note_checkouts(self._warehouse.home, [place.root])
        projects = self._projects
        session.project = projects.project_of(place)
        return partial(projects.folder_in_checkout, place._replace(project=session.project))


def reassign_sessions(warehouse: Database) -> list[str]:
    """Apply the checkouts and ties to all sessions. Return those whose paths are now outdated."""
    projects, db = Projects(warehouse.home), warehouse.db
    if projects.damage:
        return []
    if not projects.checkouts:
        # The list may have been deleted, and with it the ties that earlier searches made.
        search_again(warehouse)
    folders = defaultdict(list)
    for session_id, *pair in db.execute("SELECT session_id, logged, folder FROM file_folder"):
        folders[session_id].append(pair)
    outdated = []
    # Most sessions share their folders with many others.
    mapped: dict[tuple[str | None, str | None, str], str] = {}
    for place in session_places(warehouse):
        if (project := projects.project_of(place)) != place.project:
            db.execute("UPDATE session SET project = ? WHERE id = ?", (project, place.session))
        for logged, folder in folders[place.session]:
            if (key := (place.root, project, logged)) not in mapped:
                mapped[key] = projects.folder_in_checkout(place._replace(project=project), logged)
            if mapped[key] != folder:
                outdated.append(place.session)
                break
    db.execute("DELETE FROM checkout")
    rows = [
        (root, projects.project_at(root), str(c.state)) for root, c in projects.checkouts.items()
    ]
    # SQLite refuses a folder's name that is not UTF-8.
    storable = (row for row in rows if not re.search("[\ud800-\udfff]", f"{row[0]}{row[1]}"))
    db.executemany("INSERT INTO checkout VALUES (?, ?, ?)", storable)
    return outdated


def drop_forgotten_projects(warehouse: Database) -> None:
    """Drop the names of projects and folders whose sessions are all forgotten, but still indexed.

    A repository in which `init` or `stop` ran stays known.
    """
    query = "SELECT {} FROM session GROUP BY 1 HAVING min(id IN (SELECT session_id FROM forgotten))"
    gone = {project for (project,) in warehouse.db.execute(query.format("project"))}
    roots = {root for (root,) in warehouse.db.execute(query.format("repo_root"))}
    if (gone or roots) and warehouse.home.projects.exists():
        kept = {repository.root for repository in all_repositories(warehouse.home)}
        with editing_projects(warehouse.home) as projects:
            projects.drop(gone - set(map(projects.project_at, kept)), roots - kept)
        reassign_sessions(warehouse)


def name_projects(warehouse: Database) -> None:
    """Name each project by the end of its origin or folder, or by all of it if two would clash."""
    db = warehouse.db
    folders = {project: folder or project for project, _, folder in db.execute(_PROJECT_FOLDERS)}
    long = {p: p if is_hosted(p) else folder for p, folder in folders.items()}
    short = {p: posixpath.basename(with_slashes(name)) or name for p, name in long.items()}
    # An origin is in lower case, and a checkout's folder may spell the same name better.
    for project, folder in folders.items():
        if (name := posixpath.basename(with_slashes(folder))).lower() == short[project]:
            short[project] = name
    everywhere, whole = Counter(short.values()), Counter(long.values())
    # A folder that is tied to nothing does not cost a repository its short name.
    repositories = Counter(name for p, name in short.items() if p != folders[p])
    names = {}
    for project, name in short.items():
        if (everywhere if project == folders[project] else repositories)[name] > 1:
            name = long[project] if whole[long[project]] == 1 else project
        names[project] = name
    if names != dict(db.execute("SELECT id, name FROM project")):
        db.execute("DELETE FROM project")
        db.executemany("INSERT INTO project VALUES (?, ?)", names.items())
