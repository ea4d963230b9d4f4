"""Carrying over what the user decided on another machine: removals, stops, links and secrets.

Only a folder that seems to be the user's own gets here. That is a guess, since anyone can put any
address in a folder. So unless the user has vouched for it, no session here is removed or moved.
"""

from __future__ import annotations

from collections.abc import Container

from agentlog_format.times import now_ms
from agentlog_query.receiving.folders import CopiedFolder, is_state_file
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.session_places import session_places
from agentlog_writer.home import Home
from agentlog_writer.home.marks import Mark
from agentlog_writer.home.paths import is_absolute
from agentlog_writer.home.policies import adopt_known_secrets, known_secrets_files
from agentlog_writer.home.projects import Projects, Tie, editing_projects
from agentlog_writer.home.removals import Removal, find_removal, folder_ids
from agentlog_writer.home.repositories import Repository, find_repository, new_entry
from agentlog_writer.privacy.config import FAILURES, SWITCHES

_SESSIONS = "SELECT id, spawned_by_session_id, project_dir, repo_root, started_at FROM session"
# No checkout has this mark, so nothing is recorded in the repository until `init` runs there.
_ON_ANOTHER_MACHINE = Mark("", True, 0, 0, 0)


def carry_removals(warehouse: Database, folder: CopiedFolder, *, is_vouched: bool) -> list[str]:
    """Keep out what was pruned or forgotten there. Return those that are here, and so stay."""
    home, now = warehouse.home, now_ms()
    removals = {
        key: Removal(key, min(at, now), through if through is None else min(through, now))
        for key, at, through in folder.removals.values()
        if key.isprintable()
    }
    covered: dict[str, list[str]] = {}
    for session_id, parent, *places, started in warehouse.db.execute(_SESSIONS) if removals else ():
        for key in {session_id, parent, *folder_ids(places)} & removals.keys():
            if removals[key].bars(started):
                covered.setdefault(key, []).append(session_id)
    for key, removal in removals.items():
        own = find_removal(home, key)
        if (is_vouched and not (own and _covers(own, removal))) or not (own or key in covered):
            removal.save(home)
        # The removal of a folder deletes nothing by itself.
        for session_id in covered.get(key, ()) if is_vouched and key.startswith("folder:") else ():
            Removal(session_id, removal.removed_at, through=None).save(home)
    return [] if is_vouched else sorted({each for ids in covered.values() for each in ids})


def _covers(own: Removal, other: Removal) -> bool:
    return own.is_forgotten or (other.through is not None and own.bars(other.through))


def carry_restrictions(warehouse: Database, folder: CopiedFolder, *, is_vouched: bool) -> None:
    """Keep `sync` from logging, out of copied transcripts, what a stop or a config had kept out."""
    home = warehouse.home
    in_use = {root for (root,) in warehouse.db.execute("SELECT DISTINCT repo_root FROM session")}
    for old in folder.states(folder.home.repositories, Repository):
        config: dict[str, object] = {key: False for key in SWITCHES if old.config.get(key) is False}
        if type(cap := old.config.get("content_max_chars")) is int and cap > 0:
            config["content_max_chars"] = cap
        if old.config.get("log_tool_results") == FAILURES:
            config["log_tool_results"] = FAILURES
        # Tool output is off unless the global config turns it on.
        is_stricter = bool(config.keys() - {"log_tool_results"})
        if not (old.has_stops or is_stricter) or old.is_displaced or not old.root.isprintable():
            continue
        if (is_vouched or old.root not in in_use) and not find_repository(home, old.root):
            entry = new_entry(home, old.root)._replace(config=config, marks=[_ON_ANOTHER_MACHINE])
            entry._replace(periods=old.periods, first_stop=old.first_stop).save(home)


def carry_links(
    warehouse: Database, folder: CopiedFolder, imported: Container[str], *, is_vouched: bool
) -> None:
    """Give the `imported` sessions, which must be indexed, the projects that they had there."""
    if not is_state_file(folder.home.projects):
        return
    places = session_places(warehouse)
    protected = [p for p in places if not (p.is_received or p.session in imported)]
    before = dict(folder.rows(folder.home.warehouse, "session", "id, project"))
    with editing_projects(warehouse.home) as projects:
        projects.adopt_ties(Projects(folder.home), None if is_vouched else protected)
        # Some had theirs from a checkout on that machine, and their headers do not name it.
        for place in places:
            project = before.get(place.session)
            if place.session in imported and place.received_in == "" and isinstance(project, str):
                is_known = projects.project_of(place) == projects.present_id(project)
                if not (is_known or is_absolute(project) or projects.tie_of(place)):
                    projects.tie(place.session, Tie(project, "imported"))


def carry_known_secrets(home: Home, folder: CopiedFolder) -> bool:
    """Go on replacing the secrets that were known there. Tell whether the user named a new one.

    Their hashes have another key, so each machine's file is kept apart.
    """
    has_new = False
    for path in filter(is_state_file, known_secrets_files(folder.home)):
        has_new |= adopt_known_secrets(home, path.read_bytes())
    return has_new
