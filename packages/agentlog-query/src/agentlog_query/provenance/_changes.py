"""The logged changes to a file, under all the names it has had."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from agentlog_query.provenance._git import END_OF_TIME, Rename, git_renames
from agentlog_query.provenance._hunks import Hunk, parse_hunks
from agentlog_query.sqlite.sql_parts import in_repository
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout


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
    top_session: str

    def hunks(self) -> list[Hunk]:
        return parse_hunks(self.diff or b"")


# A command may edit, commit and run on. Its change is only logged when it ends.
_CHANGES = f"""
    SELECT c.rowid, c.session_id, c.at, min(c.at, coalesce(CASE WHEN c.via != 'tool' THEN coalesce(
            (SELECT started_at FROM tool_call WHERE id = c.tool_call_id),
            (SELECT max(started_at) FROM turn
                WHERE session_id = c.session_id AND started_at <= c.at)
        ) END, c.at)), c.op, c.moved_from, CASE WHEN ?4 THEN CAST(c.diff AS BLOB) END, ?3,
        CASE WHEN ?4 AND c.diff ISNULL THEN c.fingerprints END, s.root_session_id
    FROM file_change c CROSS JOIN session s ON s.id = c.session_id
    WHERE c.path = ?1 AND ({in_repository("?2")} OR ?5 AND ifnull(s.received_in, '') = '')
"""
_CREATED = f"""
    SELECT path FROM session s JOIN file_change c ON c.session_id = s.id
    WHERE {in_repository("?1")} AND s.last_record_at >= ?2 AND s.started_at <= ?3
        AND op = 'created' AND substr(path, 1, 1) NOT IN ('/', '~')
"""
_FIRST_SESSION = "SELECT min(started_at) FROM session s"
_FIRST_SESSION_HERE = f"""
    {_FIRST_SESSION} WHERE repo_root = substr(?1, 1, length(repo_root)) OR {in_repository("?1")}
"""


class ChangeFinder:
    """Finds the logged changes to the files of one checkout."""

    def __init__(self, warehouse: Warehouse, checkout: Checkout) -> None:
        self.warehouse, self.checkout = warehouse, checkout
        warehouse.learn_checkout(checkout.root)

    @cached_property
    def prefixes(self) -> list[tuple[str | None, str]]:
        """Each repository root and prefix under which a log may name the checkout's files.

        A session may have started above the repository, or elsewhere.
        """
        root, top, _ = self.checkout
        prefixes: list[tuple[str | None, str]] = [(root, "")]
        prefixes += ((None, folder.replace(os.sep, "/") + "/") for folder in {root, top})
        folder, prefix = top, ""
        while part := os.path.basename(folder):
            folder, prefix = os.path.dirname(folder), f"{part}/{prefix}"
            prefixes.append((folder, prefix))
        return prefixes

    @cached_property
    def logged_since(self) -> int:
        """When logging began, in or above the repository. Older commits hold no logged line."""
        if unfetched := self.warehouse.unfetched:
            return unfetched.first_session_at(self.checkout.root) or 0
        here = self.warehouse.value(_FIRST_SESSION_HERE, (self.checkout.root,))
        return int(here or self.warehouse.value(_FIRST_SESSION) or 0)

    def renames(self, revision: str = "HEAD") -> list[Rename]:
        """Return git's renames of all files, newest first."""
        _, top, has_git = self.checkout
        return git_renames(top, self.logged_since, revision) if has_git else []

    def with_later_names(self, paths: Iterable[str]) -> set[str]:
        """Return some paths, and those that git has renamed them to."""
        names = set(paths)
        for old, new, _ in reversed(self.renames()):
            names.update([new] if old in names else [])
        return names

    def created_names(self, since: int, until: int) -> set[str]:
        """Return the files that were created by the sessions that ran between two times."""
        if unfetched := self.warehouse.unfetched:
            return unfetched.created_paths(self.checkout.root, since, until)
        rows = self.warehouse.db.execute(_CREATED, (self.checkout.root, since, until))
        return {path for (path,) in rows}

    def through_renames(
        self, paths: Iterable[str], renames: list[Rename], *, with_diffs: bool = True
    ) -> tuple[dict[str, int], list[StoredChange]]:
        """Return each name that some files have had with until when, and the changes to them."""
        sources: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for old, new, at in renames:
            sources[new].append((old, at))
        names: dict[str, int] = {}
        changes: dict[str, list[StoredChange]] = {}
        waiting = [(path, END_OF_TIME) for path in paths]
        while waiting:
            name, until = waiting.pop()
            if until <= names.get(name, -END_OF_TIME):
                continue
            names[name] = until
            if name not in changes:
                changes[name] = self.under_name(name, with_diffs=with_diffs)
            logged = [(c.moved_from, c.at) for c in changes[name] if c.moved_from and c.at <= until]
            # The log knows the moment of a rename, and git only that of its commit.
            known = {old for old, _ in logged}
            waiting += logged
            waiting += [(old, min(at, until)) for old, at in sources[name] if old not in known]
        merged = {change.row: change for each in changes.values() for change in each}
        return names, sorted(merged.values(), key=lambda c: (c.at, c.op != "deleted", c.row))

    def under_name(self, name: str, *, with_diffs: bool = True) -> list[StoredChange]:
        if unfetched := self.warehouse.unfetched:
            unfetched.note("path", [name])
        return [
            StoredChange._make(row)
            for root, prefix in self.prefixes
            for row in self.warehouse.db.execute(
                _CHANGES, (prefix + name, root or self.checkout.root, name, with_diffs, not root)
            )
        ]
