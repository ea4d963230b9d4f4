"""The `file:` filter: the changes that a file, folder or glob stands for, through renames."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from typing import Any

from agentlog_query.provenance._changes import ChangeFinder
from agentlog_query.provenance._git import Rename, git_renames
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.paths import Location, locate, text_or_none
from agentlog_query.sqlite.sql_parts import Sql, in_repository
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout

_LOGGED_RENAMES = f"""
    SELECT moved_from, path, at FROM file_change WHERE moved_from NOTNULL
        AND +session_id IN (SELECT id FROM session s WHERE {in_repository("?1")})
"""


def changed_file_condition(warehouse: Warehouse, typed: str, root: str | None, cwd: str) -> Sql:
    """Return the condition on `file_change c` for a typed file, folder or glob."""
    rows = set(_matching_rows(warehouse, typed, root, cwd))
    return Sql("c.rowid IN (SELECT value FROM json_each(?))", (str(sorted(rows)),))


def _matching_rows(warehouse: Warehouse, typed: str, root: str | None, cwd: str) -> Iterator[int]:
    """Yield rows of `file_change`. With no `root`, a relative path counts in every repository."""
    location = locate(warehouse.home, typed, cwd)
    rows = list(changes_in_checkout(warehouse, location))
    is_anchored = _is_anchored(typed)
    from_top = Location(location.checkout, posixpath.normpath(typed.replace(os.sep, "/")))
    if not (rows or is_anchored or os.path.exists(location.absolute) or from_top == location):
        rows += changes_in_checkout(warehouse, from_top)
    yield from rows
    if root is None:
        yield from _anywhere(warehouse, location, None if is_anchored else from_top.path)


def _is_anchored(typed: str) -> bool:
    return os.path.isabs(typed) or typed.startswith(("./", "../", "~")) or typed in (".", "..")


def matching_names(
    location: Location, typed: str, known: set[str], logged_renames: Iterable[Any]
) -> set[str]:
    """Return the known paths that a typed file, folder or glob stands for, former names included.

    This goes by names alone, for a store whose diffs are too far away to trace.
    """
    (_, top, has_git), exists = location.checkout, os.path.exists(location.absolute)
    renames = [
        *(git_renames(top, 0, "HEAD") if has_git else ()),
        *map(Rename._make, logged_renames),
    ]
    known = known | {rename.new for rename in renames}
    names = set(filter(_matcher(location.path, is_literal=exists), known))
    if not (names or exists or _is_anchored(typed)):
        names = set(filter(_matcher(posixpath.normpath(typed.replace(os.sep, "/"))), known))
    for old, new, _ in sorted(renames, key=lambda rename: -rename.at):
        names.update([old] if new in names else [])
    return names


def _logged_paths(warehouse: Warehouse) -> list[str]:
    return [path for (path,) in warehouse.db.execute("SELECT DISTINCT path FROM file_change")]


def changes_in_checkout(warehouse: Warehouse, location: Location) -> Iterator[int]:
    """Yield the rows of the changes to a file, a folder or a glob, under any of their names."""
    checkout, pattern = location
    finder, exists = ChangeFinder(warehouse, checkout), os.path.exists(location.absolute)
    if os.path.isfile(location.absolute):
        # As `why` finds them, so that the two agree.
        return (c.row for c in Trace(finder, pattern, text_or_none(location)).own_changes())
    matches, renames = _matcher(pattern, is_literal=exists), finder.renames()
    unfetched, prefixes = warehouse.unfetched, {prefix for _, prefix in finder.prefixes}
    known = unfetched.changed_paths(checkout.root) if unfetched else _logged_paths(warehouse)
    inside = (path[len(p) :] for path in known for p in prefixes if path.startswith(p))
    paths = set(filter(matches, (*inside, pattern, *(rename.new for rename in renames))))
    if not exists:
        # A name that is gone stands for the file that it became.
        for old, new, _ in _all_renames(finder, renames):
            if old in paths or old == pattern or old.startswith(pattern + "/"):
                paths.add(new)
    names, changes = finder.through_renames(paths, renames, with_diffs=False)
    return (change.row for change in changes if change.at <= names[change.name])


def current_names(warehouse: Warehouse, checkout: Checkout) -> dict[str, str]:
    """Return what each name that is gone has become, if that file is there."""
    became: dict[str, str] = {}
    finder = ChangeFinder(warehouse, checkout)
    for old, new, _ in reversed(_all_renames(finder, finder.renames())):
        became.setdefault(old, became.get(new, new))

    def is_there(path: str) -> bool:
        # A log can name any path, and merely looking at a Windows share signs in to it.
        is_relative = not (os.path.isabs(path) or os.path.splitdrive(path)[0])
        return is_relative and os.path.exists(os.path.join(checkout.top, path))

    return {old: new for old, new in became.items() if is_there(new) and not is_there(old)}


def _all_renames(finder: ChangeFinder, in_git: list[Rename]) -> list[Rename]:
    """Return git's renames and those that were logged, oldest first."""
    rows = finder.warehouse.db.execute(_LOGGED_RENAMES, (finder.checkout.root,))
    return sorted([*in_git[::-1], *map(Rename._make, rows)], key=lambda rename: rename.at)


def _anywhere(warehouse: Warehouse, location: Location, relative: str | None) -> Iterator[int]:
    """Match in all repositories: by the path within each, or by the whole path."""
    if relative:
        for path in filter(_matcher(relative), _logged_paths(warehouse)):
            rows = warehouse.db.execute("SELECT rowid FROM file_change WHERE path = ?", (path,))
            yield from (row for (row,) in rows)
    if not location.checkout.common_git_dir:
        matches = _matcher(os.path.normpath(location.absolute).replace(os.sep, "/"))
        rows = warehouse.db.execute(
            "SELECT c.rowid, coalesce(s.repo_root, ''), c.path FROM file_change c"
            " JOIN session s ON s.id = c.session_id"
        )
        for row, root, path in rows:
            if matches(posixpath.join(root.replace(os.sep, "/"), path)):
                yield row


def _matcher(pattern: str, *, is_literal: bool = False) -> Callable[[str], bool]:
    """As in git, `*` also matches `/`, and a folder stands for all that is in it."""
    if pattern == ".":
        return lambda path: not posixpath.isabs(path)
    globs = [] if is_literal else [pattern, pattern.replace("**/", "")]
    is_match = re.compile("|".join(translate(g + end) for g in globs for end in ("", "/*")) or "$^")
    return lambda path: (path + "/").startswith(pattern + "/") or bool(is_match.match(path))
