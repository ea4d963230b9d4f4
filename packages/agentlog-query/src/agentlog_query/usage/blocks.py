"""Blocks: the five-hour windows in which subscriptions limit usage.

A block begins at the full hour, in UTC, of the first request that is in no earlier one. Each user
has their own with each agent. They go by all that is logged, since a limit spans every project.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict

from agentlog_query.filters.dates import local_time
from agentlog_query.people import PERSON, is_mine
from agentlog_query.warehouse import Warehouse

_HOUR_MS = 3_600_000
BLOCK_MS = 5 * _HOUR_MS
_ACCOUNTS = f"""
    SELECT own.id, s.harness,
        CASE WHEN {{}} THEN NULL ELSE ifnull({PERSON.format("s")}, '(none)') END
    FROM session own JOIN session s ON s.id = own.root_session_id
"""
_HOURS = (
    f"SELECT DISTINCT created_at / {_HOUR_MS} * {_HOUR_MS}, session_id FROM usage_slot ORDER BY 1"
)


class Blocks:
    def __init__(self, warehouse: Warehouse) -> None:
        accounts = warehouse.db.execute(*is_mine(warehouse.home, None).inside(_ACCOUNTS))
        self._accounts = {session: (agent, user) for session, agent, user in accounts}
        self._starts: dict[object, list[int]] = defaultdict(list)
        for hour, session in warehouse.db.execute(_HOURS):
            starts = self._starts[self._accounts.get(session)]
            if not starts or hour >= starts[-1] + BLOCK_MS:
                starts.append(hour)

    def name_of(self, session: str, at: int) -> str:
        """Return the local start of a request's block, its agent, and its user if someone else."""
        account = self._accounts[session]
        starts = self._starts[account]
        start = local_time(starts[bisect_right(starts, at) - 1]).isoformat()[:16]
        return " ".join(filter(None, (start, *account)))
