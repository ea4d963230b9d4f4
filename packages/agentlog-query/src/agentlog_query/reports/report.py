"""What a report is."""

from __future__ import annotations

from typing import NamedTuple

TOPICS = ("failures", "performance", "usage", "waste", "sessions", "interaction")


class Report(NamedTuple):
    """`query` is one SELECT with no LIMIT, over the names in `scoping.relations`.

    A column that holds a session's full id is called `session`, with `short_id` beside it.
    """

    name: str
    topic: str
    about: str
    query: str
    is_model_labelled: bool = False
