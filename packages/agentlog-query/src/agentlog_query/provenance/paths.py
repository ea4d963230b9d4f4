"""Finding and reading the file that a user named, or saying why that cannot be done."""

from __future__ import annotations

import os
from typing import NamedTuple

from agentlog_query.errors import NotFoundError, QueryError
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.provenance._git import git
from agentlog_query.sqlite.sql_parts import in_repository
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout
from agentlog_writer.home.git import is_binary
from agentlog_writer.home.paths import on_disk

LARGEST_FILE = 20_000_000
_LOGGED_PATHS = f"""
    SELECT DISTINCT path FROM file_change
    WHERE session_id IN (SELECT id FROM session s WHERE {in_repository("?1")})
"""


class Location(NamedTuple):
    """A file, which need not exist, by its path from the top of its checkout."""

    checkout: Checkout
    path: str

    @property
    def absolute(self) -> str:
        return os.path.join(self.checkout.top, *self.path.split("/"))


def locate(home: Home, typed: str, cwd: str) -> Location:
    """Return the file that a typed path names: from `cwd`, or else from the top of its checkout."""
    absolute = on_disk(os.path.join(cwd, os.path.expanduser(typed)))
    if not os.path.exists(absolute) and not typed.startswith(("./", "../")):
        around = find_checkout(home, cwd)
        if around and os.path.exists(from_top := os.path.join(around.top, typed)):
            absolute = on_disk(from_top)
    folder = os.path.dirname(absolute)
    checkout = find_checkout(home, absolute) or Checkout(folder, folder)
    return Location(checkout, os.path.relpath(absolute, checkout.top).replace(os.sep, "/"))


def read_text(warehouse: Warehouse, location: Location) -> bytes:
    """Return the bytes of a text file."""
    if not os.path.isfile(location.absolute):
        raise no_such_file(warehouse, location)
    content = text_or_none(location)
    if content is None:
        raise NotFoundError(
            f"{location.path} is binary or over {LARGEST_FILE // 10**6} MB, so its lines are not"
            f" traced; `agentlog why {location.path}` lists its changes"
        )
    return content


def text_or_none(location: Location) -> bytes | None:
    if not os.path.isfile(location.absolute) or os.path.getsize(location.absolute) > LARGEST_FILE:
        return None
    with open(location.absolute, "rb") as stream:
        content = stream.read()
    return None if is_binary(content) else content


def text_lines(content: bytes) -> list[str]:
    """Split at line feeds only, as git does."""
    lines = content.decode("utf-8-sig", "replace").removesuffix("\n").split("\n") if content else []
    return [line.removesuffix("\r") for line in lines]


def line_positions(path: str, numbers: range | None, last: int) -> range:
    """Return the positions, from 0, of some of a file's line numbers; or of all, for None."""
    if numbers and numbers.start > last:
        raise QueryError(f"{path} has no line {numbers.start}; it ends at line {last}")
    return range(numbers.start - 1, min(numbers.stop - 1, last)) if numbers else range(last)


def no_such_file(warehouse: Warehouse, location: Location) -> NotFoundError:
    checkout, path = location
    if os.path.isdir(location.absolute):
        return NotFoundError(
            f"{path} is a folder; `agentlog blame --summary` and `agentlog log --file` take one"
        )
    known = {name for (name,) in warehouse.db.execute(_LOGGED_PATHS, (checkout.root,))}
    if path in known:
        return NotFoundError(f"{path} is gone; `agentlog why {path}` lists its changes")
    known.update((git(checkout.top, "ls-files", "-z") or b"").decode(errors="replace").split("\0"))
    names = sorted(known - {path, ""})
    own = path.rpartition("/")[2].lower()
    near = near_spellings(path, names) or [n for n in names if n.rpartition("/")[2].lower() == own]
    return NotFoundError(f"no file {path!r}{did_you_mean(near[:3]) or f' in {checkout.top}'}")
