"""`usage` in ClickHouse. It sums the requests that have the same rate, which are priced here.

So an answer goes by the reader's prices and time zone, as it does at home.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from agentlog_query.clickhouse.store import ClickHouse, not_supported
from agentlog_query.clickhouse.tables import live
from agentlog_query.filters.dates import DAY_MS, day_start, local_time
from agentlog_query.filters.periods import period_name
from agentlog_query.scoping.conditions import request_condition, time_condition
from agentlog_query.selection import EVERYTHING, Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of
from agentlog_query.sqlite.usage_slots import AMOUNTS, SLOT_MS
from agentlog_query.usage.prices import Prices
from agentlog_query.usage.totals import (
    GROUPS_OF_TOP,
    PricedRequests,
    UsageReport,
    UsageTotals,
    counted_sessions,
    sum_requests,
    usage_report,
)

_PERIODS = ("day", "week", "month")
_COLUMNS = {"model": "model", "branch": "git_branch", **{by: f"top_{by}" for by in GROUPS_OF_TOP}}
_SLOTS = live("usage_sum")
_REQUESTS = f"(SELECT *, context AS least_context, 1 AS requests FROM {live('request_cost')})"
_IN_USE = f"""
    SELECT model, service_tier, groupUniqArray(intDiv(created_at, {DAY_MS})) FROM {_SLOTS}
    WHERE {{}} GROUP BY 1, 2
"""
# Its last values are where a rate or a period can change: twice by context, then by time.
_SUMS = f"""
    SELECT {{group}}, model, service_tier, min(created_at), min(least_context), max(context),
        sum(requests), max(tokens_are_lower_bound), {", ".join(f"sum({c})" for c in AMOUNTS)}
    FROM {{table}} m WHERE {{where}}
    GROUP BY 1, 2, 3, roundDown(least_context, ?), roundDown(context, ?), roundDown(created_at, ?),
        roundDown(positiveModulo(created_at, {DAY_MS}), ?), reported_nanodollars > 0
"""
_BEFORE_ALL = -(2**62)
_SESSIONS_PER_QUERY = 1000


def usage_by(
    remote: ClickHouse, by: str = "day", selection: Selection = EVERYTHING, limit: int = 0
) -> UsageReport:
    if by not in (*_PERIODS, *_COLUMNS):
        raise not_supported(f"usage by {by}")
    sessions = ALWAYS
    fields = {term.field for term in selection.terms()} - {"since", "until", "model", "branch"}
    if fields or selection.root or selection.sessions is not None:
        sessions = counted_sessions(remote, selection).inside("session_id IN ({})")
    return usage_report(remote, by, _priced(remote, by, sessions, selection), limit)


def session_usage(remote: ClickHouse, members: Mapping[str, list[str]]) -> dict[str, UsageTotals]:
    """`members` has, by session, its own id and those of all subagents below it."""
    ids = sorted({member for each in members.values() for member in each})
    own: dict[str | None, list[PricedRequests]] = defaultdict(list)
    for start in range(0, len(ids), _SESSIONS_PER_QUERY):
        sessions = Sql("session_id IN ?", (ids[start : start + _SESSIONS_PER_QUERY],))
        own.update(_priced(remote, "session_id", sessions, EVERYTHING))
    return {top: sum_requests([p for m in each for p in own[m]]) for top, each in members.items()}


def _priced(
    remote: ClickHouse, by: str, sessions: Sql, selection: Selection
) -> dict[str | None, list[PricedRequests]]:
    prices, in_use = Prices(remote.home), remote.db.execute(*sessions.inside(_IN_USE))
    used = [prices[model, tier] for model, tier, _ in in_use]
    days = {day for *_, days in in_use for day in days} if by in _PERIODS else set()
    by_context = {threshold + 1 for price in used for threshold in price.thresholds}
    by_time = {start for price in used for start in price.starts} | _local_midnights(days)
    by_time_of_day = {time for price in used for time in price.times_of_day}
    steps = [[_BEFORE_ALL, *sorted(s)] for s in (by_context, by_context, by_time, by_time_of_day)]
    in_range = time_condition(selection, "created_at")
    group = "NULL" if by in _PERIODS else _COLUMNS.get(by, by)

    def sums(table: str, *conditions: Sql) -> list[Any]:
        where = all_of([sessions, request_condition(remote, selection), in_range, *conditions])
        query = _SUMS.format(group=f"{group} AS name", table=table, where=where.text)
        return remote.db.execute(query, (*where.parameters, *steps))

    # A slot in which the range starts or ends is summed from its requests.
    if cut := [moment // SLOT_MS for moment in in_range.parameters if moment % SLOT_MS]:
        is_cut = Sql(f"intDiv(created_at, {SLOT_MS}) IN ?", (cut,))
        has_cut = is_cut.inside(f"session_id IN (SELECT session_id FROM {_SLOTS} WHERE {{}})")
        rows = sums(_SLOTS, is_cut.inside("NOT ({})")) + sums(_REQUESTS, is_cut, has_cut)
    else:
        rows = sums(_SLOTS)
    # The reader's prices may have a long-context rate that the sender's lacked.
    if any(prices[row[1], row[2]].changes_between(row[4], row[5]) for row in rows):
        rows = sums(_REQUESTS)
    groups: dict[str | None, list[PricedRequests]] = defaultdict(list)
    for name, model, tier, at, _, context, count, is_partial, *amounts in rows:
        cost = prices[model, tier].cost(at, context, amounts)
        priced = PricedRequests("", at, model, None, count, amounts, bool(is_partial), cost)
        groups[period_name(by, at) if by in _PERIODS else name].append(priced)
    return groups


def _local_midnights(utc_days: Iterable[int]) -> set[int]:
    """Return the starts of the local days that overlap some UTC days."""
    midnights = set()
    for at in (day * DAY_MS + end for day in utc_days for end in (0, DAY_MS - 1)):
        with suppress(ValueError, OverflowError, OSError):
            midnights.add(day_start(local_time(at).date()))
    return midnights
