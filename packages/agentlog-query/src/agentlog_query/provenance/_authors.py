"""Who wrote each line that a file has now."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.provenance._changes import StoredChange
from agentlog_query.provenance._git import Version
from agentlog_query.provenance._hunks import is_distinctive
from agentlog_query.provenance._moves import MovesBetweenFiles
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.paths import Location
from agentlog_query.warehouse import Warehouse

# A line such as `}` keeps its credit only this near a distinctive line of the same session.
_NEARBY = 12


class Author(NamedTuple):
    """The change that wrote a line, and the version that added it to the file."""

    change: StoredChange
    version: Version


def line_authors(warehouse: Warehouse, location: Location, content: bytes) -> list[Author | None]:
    trace = Trace(warehouse, *location, content)
    keys = trace.history.keys[: trace.length]
    credits = trace.credits(keys)
    changes = [credits[n].change if n in credits else None for n in range(trace.length)]
    moves = MovesBetweenFiles(warehouse, location.checkout)
    moves.follow_logged(keys, changes)
    if location.checkout.common_git_dir:
        unexplained = [n for n in range(trace.length) if n not in credits]
        moves.follow_committed(keys, changes, unexplained, trace.history)
    authors: list[Author | None] = []
    for line, change in enumerate(changes):
        version = credits[line].version if line in credits else trace.history.first_version(line)
        authors.append(Author(change, trace.history.versions[version or 0]) if change else None)
    sessions = [c.session if c and is_distinctive(key) else None for c, key in zip(changes, keys)]
    return [
        author
        if author and author.change.session in sessions[max(n - _NEARBY, 0) : n + _NEARBY + 1]
        else None
        for n, author in enumerate(authors)
    ]
