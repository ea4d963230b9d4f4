"""Who wrote each line that a file has now."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.provenance._changes import Logged
from agentlog_query.provenance._git import Version
from agentlog_query.provenance._hunks import is_telling
from agentlog_query.provenance._moves import Moves
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.paths import Location
from agentlog_query.warehouse import Warehouse

# How far from a line such as `}` the nearest telling line of the same session may be.
_REACH = 12


class Author(NamedTuple):
    """`version` brought the line into the file."""

    change: Logged
    version: Version


def line_authors(warehouse: Warehouse, location: Location, content: bytes) -> list[Author | None]:
    trace = Trace(warehouse, *location, content)
    keys = trace.weave.keys[: trace.length]
    credits = trace.credits(keys)
    changes = [credits[n].change if n in credits else None for n in range(trace.length)]
    moves = Moves(warehouse, location.checkout)
    moves.follow_logged(keys, changes)
    if location.checkout.common_git_dir:
        unexplained = [n for n in range(trace.length) if n not in credits]
        moves.follow_committed(keys, changes, unexplained, trace.weave)
    authors: list[Author | None] = []
    for line, change in enumerate(changes):
        version = credits[line].version if line in credits else trace.weave.first_version(line)
        authors.append(Author(change, trace.weave.versions[version or 0]) if change else None)
    telling = [a.change.session if a and is_telling(k) else None for a, k in zip(authors, keys)]
    return [
        author
        if author and author.change.session in telling[max(n - _REACH, 0) : n + _REACH + 1]
        else None
        for n, author in enumerate(authors)
    ]
