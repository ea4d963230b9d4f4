"""Tying folders to a project by hand, and untying them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agentlog_cli.operations.tying import Moved, make_known, tie_by_evidence
from agentlog_query.errors import NotFoundError
from agentlog_query.projects import project_at, projects_of_sessions
from agentlog_query.sqlite.project_evidence import search_again
from agentlog_query.sqlite.session_places import session_places
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import checkout_state
from agentlog_writer.home.paths import absolute, is_absolute, real_path, upwards
from agentlog_writer.home.projects import (
    LINKED,
    NOT_TYING,
    REMOVED,
    Projects,
    SessionPlace,
    Tie,
    editing_projects,
    folder_key,
    is_shared_folder,
)


class LinkResult(NamedTuple):
    moved: Moved
    # The folders at or below those given that still have sessions on the other side.
    left: list[str]


def link(warehouse: Warehouse, root: str, typed: Sequence[str], *, remove: bool) -> LinkResult:
    """Make some folders' sessions part of the project at `root`, or with `remove` take them out."""
    warehouse.refresh()
    project, before = project_at(warehouse, root), projects_of_sessions(warehouse)
    places, named = session_places(warehouse), set[str]()
    with editing_projects(warehouse.home) as projects:
        if projects.damage:
            raise projects.damage
        for text in typed:
            folder, found = _sessions_under(text, places)
            named.update(place.session for each in found.values() for place in each)
            if remove:
                _remove(warehouse, projects, project.id, folder, found)
            else:
                _add(projects, root, folder, found)
    if not remove:
        make_known(warehouse.home, root)
    # Evidence says where the top of each folder's checkout was.
    search_again(warehouse)
    warehouse.refresh()
    tie_by_evidence(warehouse, root)
    moved, left = [], set()
    for session, (now, folder) in projects_of_sessions(warehouse).items():
        if (now == project.id) == remove:
            left.update([folder] if session in named else [])
        elif session in before and before[session][0] != now:
            moved += [folder] if project.id in (now, before[session][0]) else []
    project = project_at(warehouse, root)
    return LinkResult(Moved(project, len(moved), sorted(set(moved))), sorted(left))


def _sessions_under(
    typed: str, places: Sequence[SessionPlace]
) -> tuple[str, dict[str, list[SessionPlace]]]:
    """Return a typed folder, which need not exist, and its sessions by the folder they ran in."""
    is_foreign = is_absolute(typed) or typed.startswith(("~", "\\\\"))
    given = absolute(typed if is_foreign else os.path.abspath(typed))
    for folder in (given, real_path(given)):
        key, found = folder_key(folder), defaultdict(list)
        for place in places:
            if place.root and not place.received_in:
                if key in map(folder_key, upwards(root := absolute(place.root))):
                    found[root].append(place)
                elif key in map(folder_key, upwards(cwd := absolute(place.cwd or root))):
                    found[cwd].append(place)
        if found:
            return folder, found
    raise NotFoundError(
        f"no logged session ran in {typed} or below it; `agentlog sync` imports sessions, and"
        " `agentlog link` lists the folders that they ran in"
    )


def _add(projects: Projects, root: str, typed: str, found: dict[str, list[SessionPlace]]) -> None:
    """Sessions of another project come along only from the very folder that the user named."""
    project, checkout = str(projects.project_at(root)), projects.checkouts[root]
    for folder, places in found.items():
        ties = [tie for tie in projects.ties_of(folder) if tie.reason not in NOT_TYING]
        own = next((tie for tie in ties if tie.project == project), Tie(project, LINKED))
        is_named = folder_key(folder) == folder_key(typed)
        if not is_named and any(tie.project != project for tie in ties):
            continue
        takes_all = is_named and not is_shared_folder(folder)
        includes = {*own.includes, *checkout.root_commits}
        includes.update(filter(None, map(projects.named_project, places)) if takes_all else ())
        projects.tie(folder, Tie(project, LINKED, own.is_top, tuple(sorted(includes - {project}))))
        for place in places:
            for tie in projects.ties_of(place.session):
                if takes_all or (tie.project == project and tie.reason in NOT_TYING):
                    projects.untie(place.session, tie.project)


def _remove(
    warehouse: Warehouse,
    projects: Projects,
    project: str,
    typed: str,
    found: dict[str, list[SessionPlace]],
) -> None:
    """A checkout that is here only loses a link. It stays in the project that its origin gives."""
    # The top of a checkout is tied even if all its sessions began below it.
    between = {above for folder in found for above in upwards(folder) if len(above) > len(typed)}
    for folder in between:
        projects.untie(folder, project)
    for folder in {typed, *found}:
        projects.untie(folder, project)
        if not checkout_state(warehouse.home, os.path.normpath(folder)) or (
            projects.project_at(os.path.normpath(folder)) != project
        ):
            projects.tie(folder, Tie(project, REMOVED))
            for place in found.get(folder, ()):
                projects.untie(place.session, project)
