"""The logged changes to a file, under all the names it has had."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentlog_query.files._git import Rename
from agentlog_query.files._weave import NOW
from agentlog_query.warehouse import Warehouse
from agentlog_writer.checkouts import Checkout

# A name, and until when it was the file's.
Names = dict[str, int]


class Logged(NamedTuple):
    """A row of `file_change`. It was made between `began` and `at`."""

    row: int
    session: str
    at: int
    began: int
    op: str
    moved_from: str | None
    diff: bytes | None
    name: str


# A command may edit, commit and run on. Its change is only logged when it ends.
_CHANGES = """
    SELECT c.rowid, c.session_id, c.at, min(c.at, coalesce(CASE WHEN c.via != 'tool' THEN coalesce(
            (SELECT started_at FROM tool_call WHERE id = c.tool_call_id),
            (SELECT max(started_at) FROM turn
                WHERE session_id = c.session_id AND started_at <= c.at)
        ) END, c.at)), c.op, c.moved_from, CASE WHEN ?4 THEN CAST(c.diff AS BLOB) END, ?3
    FROM file_change c WHERE c.path = ?1
        AND (?2 ISNULL OR c.session_id IN (SELECT id FROM session WHERE repo_root = ?2))
"""


def changes_named(
    warehouse: Warehouse, checkout: Checkout, name: str, *, with_diffs: bool = True
) -> list[Logged]:
    return [
        Logged._make(row)
        for root, path in _spellings(checkout, name)
        for row in warehouse.db.execute(_CHANGES, (path, root, name, with_diffs))
    ]


def _spellings(checkout: Checkout, name: str) -> Iterator[tuple[str | None, str]]:
    """A session that started above the repository, or elsewhere, logs a longer path."""
    yield checkout.root, name
    for top in dict.fromkeys((checkout.root, checkout.top)):
        yield None, posixpath.join(top.replace(os.sep, "/"), name)
    folder, path = checkout.top, name
    while part := os.path.basename(folder):
        folder, path = os.path.dirname(folder), f"{part}/{path}"
        yield folder, path


def follow_back(
    warehouse: Warehouse,
    checkout: Checkout,
    paths: Iterable[str],
    renames: list[Rename],
    *,
    with_diffs: bool = True,
) -> tuple[Names, list[Logged]]:
    """Return the files' names by git's renames and logged ones, and all changes to those names."""
    sources: dict[str, list[tuple[str, int]]] = {}
    for old, new, at in renames:
        sources.setdefault(new, []).append((old, at or NOW))
    names: Names = {}
    changes: dict[str, list[Logged]] = {}
    waiting = [(path, NOW) for path in paths]
    while waiting:
        name, until = waiting.pop()
        if until <= names.get(name, -NOW):
            continue
        names[name] = until
        if name not in changes:
            changes[name] = changes_named(warehouse, checkout, name, with_diffs=with_diffs)
        logged = [(c.moved_from, c.at) for c in changes[name] if c.moved_from and c.at <= until]
        # The log knows the moment of a rename, and git only that of its commit.
        known = {old for old, _ in logged}
        waiting += logged
        waiting += [(old, min(at, until)) for old, at in sources.get(name, ()) if old not in known]
    merged = {change.row: change for each in changes.values() for change in each}
    return names, sorted(merged.values(), key=lambda c: (c.at, c.op != "deleted", c.row))


def first_session_at(warehouse: Warehouse, root: str) -> int:
    """Return when logging began, in or above a repository. Older commits hold no logged line."""
    query = "SELECT min(started_at) FROM session WHERE repo_root = substr(?, 1, length(repo_root))"
    first = warehouse.value(query, (root,)) or warehouse.value(
        "SELECT min(started_at) FROM session"
    )
    return int(first or 0)
