"""The logged changes to a file, under all the names it has had."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from agentlog_query.provenance._git import END_OF_TIME, Rename
from agentlog_query.sqlite.sql_parts import in_repository
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout

# Each name that the file has had, and until when.
Names = dict[str, int]


class StoredChange(NamedTuple):
    """A row of `file_change`. It was made between `began` and `at`."""

    row: int
    session: str
    at: int
    began: int
    op: str
    moved_from: str | None
    diff: bytes | None
    name: str
    # Only of a change whose diff is not logged.
    fingerprints: str | None


# A command may edit, commit and run on. Its change is only logged when it ends.
_CHANGES = f"""
    SELECT c.rowid, c.session_id, c.at, min(c.at, coalesce(CASE WHEN c.via != 'tool' THEN coalesce(
            (SELECT started_at FROM tool_call WHERE id = c.tool_call_id),
            (SELECT max(started_at) FROM turn
                WHERE session_id = c.session_id AND started_at <= c.at)
        ) END, c.at)), c.op, c.moved_from, CASE WHEN ?4 THEN CAST(c.diff AS BLOB) END, ?3,
        CASE WHEN ?4 AND c.diff ISNULL THEN c.fingerprints END
    FROM file_change c WHERE c.path = ?1
        AND (?2 ISNULL OR (SELECT {in_repository("?2")} FROM session s WHERE id = c.session_id))
"""
_INNER_WORKTREES = """
    SELECT DISTINCT substr(project_dir, length(?1) + 2) FROM session WHERE repo_root = ?1
        AND worktree ISNULL AND substr(project_dir, 1, length(?1)) = ?1
        AND instr(project_dir, 'worktrees')
"""


def path_prefixes(warehouse: Warehouse, checkout: Checkout) -> list[tuple[str | None, str]]:
    """Return each repository root and prefix under which a log may name the checkout's files.

    A session may have started above the repository, elsewhere, or in a worktree that is gone.
    """
    prefixes: list[tuple[str | None, str]] = [(checkout.root, "")]
    prefixes += ((None, top.replace(os.sep, "/") + "/") for top in {checkout.root, checkout.top})
    folder, prefix = checkout.top, ""
    while part := os.path.basename(folder):
        folder, prefix = os.path.dirname(folder), f"{part}/{prefix}"
        prefixes.append((folder, prefix))
    for (started_in,) in warehouse.db.execute(_INNER_WORKTREES, (checkout.root,)):
        if worktree := re.match(r"(.*worktrees/[^/]+)", started_in.replace(os.sep, "/")):
            prefixes.append((checkout.root, worktree[1] + "/"))
    return prefixes


def changes_through_renames(
    warehouse: Warehouse,
    checkout: Checkout,
    paths: Iterable[str],
    renames: list[Rename],
    *,
    with_diffs: bool = True,
) -> tuple[Names, list[StoredChange]]:
    """Return the files' names, through git's renames and logged ones, and the changes to them."""
    sources: dict[str, list[tuple[str, int]]] = {}
    for old, new, at in renames:
        sources.setdefault(new, []).append((old, at or END_OF_TIME))
    prefixes = path_prefixes(warehouse, checkout)
    names: Names = {}
    changes: dict[str, list[StoredChange]] = {}
    waiting = [(path, END_OF_TIME) for path in paths]
    while waiting:
        name, until = waiting.pop()
        if until <= names.get(name, -END_OF_TIME):
            continue
        names[name] = until
        if name not in changes:
            changes[name] = [
                StoredChange._make(row)
                for root, prefix in prefixes
                for row in warehouse.db.execute(_CHANGES, (prefix + name, root, name, with_diffs))
            ]
        logged = [(c.moved_from, c.at) for c in changes[name] if c.moved_from and c.at <= until]
        # The log knows the moment of a rename, and git only that of its commit.
        known = {old for old, _ in logged}
        waiting += logged
        waiting += [(old, min(at, until)) for old, at in sources.get(name, ()) if old not in known]
    merged = {change.row: change for each in changes.values() for change in each}
    return names, sorted(merged.values(), key=lambda c: (c.at, c.op != "deleted", c.row))


def first_session_at(warehouse: Warehouse, root: str) -> int:
    """Return when logging began, in or above a repository. Older commits hold no logged line."""
    anywhere = "SELECT min(started_at) FROM session s"
    here = f"{anywhere} WHERE repo_root = substr(?1, 1, length(repo_root)) OR {in_repository('?1')}"
    return int(warehouse.value(here, (root,)) or warehouse.value(anywhere) or 0)
