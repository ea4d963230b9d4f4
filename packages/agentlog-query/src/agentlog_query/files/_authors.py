"""Who wrote each line that a file has now."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.files._changes import Logged
from agentlog_query.files._git import Version
from agentlog_query.files._hunks import is_telling
from agentlog_query.files._trace import Trace
from agentlog_query.files.paths import Location
from agentlog_query.warehouse import Warehouse

# How far from a line such as `}` the nearest telling line of the same session may be.
_REACH = 4


class Author(NamedTuple):
    """`version` brought the line into the file."""

    change: Logged
    version: Version


def line_authors(warehouse: Warehouse, location: Location, content: bytes) -> list[Author | None]:
    trace = Trace(warehouse, *location, content)
    keys = trace.weave.keys[: trace.length]
    credits = trace.credits(keys)
    authors = [
        Author(credit.change, trace.weave.versions[credit.version]) if credit else None
        for credit in map(credits.get, range(trace.length))
    ]
    telling = [a.change.session if a and is_telling(k) else None for a, k in zip(authors, keys)]
    return [
        author
        if author and author.change.session in telling[max(n - _REACH, 0) : n + _REACH + 1]
        else None
        for n, author in enumerate(authors)
    ]
