"""Tying folders to a project by evidence, as `init` and `sync` do."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from agentlog_cli.operations.reading import open_warehouse
from agentlog_query.projects import (
    CHECKOUT_HERE,
    Project,
    all_checkouts,
    linked_folders,
    project_named,
    projects_of_sessions,
    sessions_stamp,
)
from agentlog_query.sqlite import states
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import checkout_state, refs_stamp
from agentlog_writer.home.files import DamagedStateError, file_key
from agentlog_writer.home.repositories import all_repositories, find_repository, note_repository

_ALL_SEARCHED = states.SEARCHED + "everything"


class Moved(NamedTuple):
    """Sessions that joined a project, or left it, and the folders that they ran in."""

    project: Project
    sessions: int
    folders: list[str]


class TyingResult(NamedTuple):
    tied: list[Moved]
    problems: list[str]


def tie_by_evidence(
    warehouse: Warehouse,
    root: str | None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> TyingResult:
    """Tie folders to the known repositories, and to the checkout at `root`, known or not.

    The warehouse must be up to date. Nothing is searched unless a session or a commit is new.
    """
    home = warehouse.home
    known = [entry.root for entry in all_repositories(home) if not entry.is_displaced]
    roots = list(known)
    state = checkout_state(home, root) if root else None
    if root and root not in roots and state and (state.origin or state.has_commits):
        roots.append(root)
    # Every checkout, since a changed origin in one can move the sessions of others.
    if changed := warehouse.changed_checkouts({*roots, *all_checkouts(warehouse)}):
        warehouse.note_checkouts(sorted(changed))
        warehouse.refresh()
    refs = {each: refs_stamp(home, each) for each in roots}
    stamp = file_key(f"{sessions_stamp(warehouse)} {sorted(refs.items())}")
    if warehouse.state(_ALL_SEARCHED) == stamp:
        return TyingResult([], [])
    problems = []
    if before := projects_of_sessions(warehouse):
        from agentlog_cli.operations.project_search import search_for_ties

        problems = search_for_ties(warehouse, refs, on_progress)
        warehouse.refresh()
    if not problems:
        warehouse.set_state(_ALL_SEARCHED, stamp)
        if root in refs and root not in known and _has_tied_folders(warehouse, root):
            make_known(home, root)
    return TyingResult(moved_since(warehouse, before), problems)


def _has_tied_folders(warehouse: Warehouse, root: str) -> bool:
    return any(folder.reason != CHECKOUT_HERE for folder in linked_folders(warehouse, root))


def tie_after_init(home: Home, root: str, on_progress: Callable[[int, int], None]) -> TyingResult:
    """Tie the history that is already imported. Recording has begun, so this must not fail."""
    from agentlog_writer.home.projects import note_checkouts

    try:
        # Even with no history yet: another repository may have this path by the first read.
        note_checkouts(home, [root])
        if not home.sessions.exists() and not home.warehouse.exists():
            return TyingResult([], [])
        with open_warehouse(None, home) as warehouse:
            return tie_by_evidence(warehouse, root, on_progress)
    except (AgentlogError, OSError, sqlite3.Error) as error:
        return TyingResult([], [f"Earlier sessions were not searched: {error}"])


def moved_since(warehouse: Warehouse, before: dict[str, tuple[str, str]]) -> list[Moved]:
    """Return the sessions that have joined a project, given `projects_of_sessions` as it was."""
    joined = defaultdict(list)
    for session, (project, folder) in projects_of_sessions(warehouse).items():
        if project not in (before.get(session, (project,))[0], folder):
            joined[project].append(folder)
    return [
        Moved(project_named(warehouse, project), len(folders), sorted(set(folders)))
        for project, folders in sorted(joined.items())
    ]


def make_known(home: Home, root: str) -> None:
    """Have reads in a checkout cover its project. Nothing is recorded there until `init`."""
    with suppress(DamagedStateError):
        if not find_repository(home, root):
            note_repository(home, root)
