"""What a report is."""

from __future__ import annotations

from typing import NamedTuple

TOPICS = ("failures", "performance", "usage", "waste", "sessions", "interaction")


# The few that most often change what someone does next.
LEADING = ("waste-totals", "tool-causes", "repeats", "slow", "rules")


class Counted(NamedTuple):
    """What each row of a report counts in `column`, so that those things can be listed.

    `keys` are the columns that tell its rows apart. `query` has them too, with `session_id` and
    `at`, in one row for each thing. With no query the things are calls: see `list_calls`.
    """

    column: str
    keys: tuple[str, ...]
    query: str = ""
    only: str = ""


class Report(NamedTuple):
    """`query` is one SELECT with no LIMIT, over the names in `scoping.relations`.

    A column that holds a session's full id is called `session`, with `short_id` beside it.
    """

    name: str
    topic: str
    about: str
    query: str
    is_model_labelled: bool = False
    counted: Counted | None = None
