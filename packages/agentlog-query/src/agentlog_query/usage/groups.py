"""The ways to group requests. A subagent's requests count for its top-level session."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from operator import attrgetter

from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import local_time
from agentlog_query.usage.priced import PricedRequests
from agentlog_query.warehouse import Warehouse

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: day.isoformat()[:7],
}
PERIODS = tuple(_PERIODS)
GROUPS = (*PERIODS, "project", "branch", "model", "agent", "session")

_OF_TOP = "SELECT s.id, {} FROM session s JOIN session top ON top.id = s.root_session_id"
# A session from before its checkout had an origin joins those from after.
_PROJECT = """
    WITH origin AS (
        SELECT repo_root, remote, max(started_at) FROM session
        WHERE remote NOTNULL GROUP BY repo_root
    )
    SELECT s.id, coalesce(top.remote, origin.remote, top.repo_root)
    FROM session s JOIN session top ON top.id = s.root_session_id
        LEFT JOIN origin ON origin.repo_root = top.repo_root
"""
_BY_SESSION = {
    "project": _PROJECT,
    "agent": _OF_TOP.format("top.harness"),
    "session": _OF_TOP.format("top.id"),
}


def grouping(warehouse: Warehouse, by: str) -> Callable[[PricedRequests], str | None]:
    """Return the function that names the group of some requests."""
    if by in _PERIODS:
        return partial(_period, _PERIODS[by])
    if by in _BY_SESSION:
        names: dict[str, str | None] = dict(warehouse.db.execute(_BY_SESSION[by]))
        return lambda priced: names.get(priced.session_id)
    if by in ("model", "branch"):
        return attrgetter(by)
    raise QueryError(f"usage cannot be grouped by {by!r}; use one of {', '.join(GROUPS)}")


def _period(name: Callable[[date], str], priced: PricedRequests) -> str | None:
    try:
        return name(local_time(priced.at).date())
    except (ValueError, OverflowError, OSError):
        return None  # Some programs write the year 1 for a time that they do not know.
