"""Tokens and estimated cost, for every view.

>>> report = usage_by(warehouse, "model", Selection(query="since:7d"))
>>> report.rows["claude-opus-4-5"].cost, report.total.unpriced_models
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf, isinf
from operator import attrgetter
from typing import Any, NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.filters.periods import UNITS, period_name
from agentlog_query.filters.syntax import Term
from agentlog_query.people import PERSON, full_names
from agentlog_query.scoping.conditions import (
    REQUEST_FIELDS,
    request_condition,
    session_term,
    time_condition,
    undated_condition,
)
from agentlog_query.selection import EVERYTHING, Selection
from agentlog_query.sqlite.sql_parts import Sql, all_of, any_of, select_values
from agentlog_query.sqlite.usage_slots import AMOUNTS, REQUESTS, SLOT_MS, TOKEN_COLUMNS
from agentlog_query.store import Store
from agentlog_query.usage.lower_bounds import footnote
from agentlog_query.usage.prices import Cost, Prices, dollars
from agentlog_query.warehouse import Warehouse

GROUPS = ("day", "week", "month", "block", "project", "branch", "model", "agent", "user", "session")

_PERIODS = (*UNITS, "block")
_STARTED_BY_FIELDS = ("agent", "by")
# A subagent's requests count for its top-level session.
_OF_TOP = "SELECT s.id, {} FROM session s JOIN session top ON top.id = s.root_session_id"
GROUPS_OF_TOP = {
    "project": "top.project",
    "agent": "top.harness",
    "user": PERSON.format("top"),
    "session": "top.id",
}
_NAMES = {
    "project": "SELECT id, name FROM project WHERE id IN ({})",
    "session": "SELECT id, short_id || coalesce(' ' || title, '') FROM session WHERE id IN ({})",
}
_NAMES_PER_QUERY = 1000
_WITH_SUBAGENTS = "s.root_session_id IN (SELECT id FROM session s WHERE {})"
# A column that a migration added is NULL in the slots from before it.
_SLOTS = f"""
    SELECT m.session_id, m.created_at, m.model, m.git_branch, service_tier, first_seq, last_seq,
        least_context, most_context, requests, partial_requests,
        {", ".join(f"ifnull({column}, 0)" for column in AMOUNTS)}
    FROM usage_slot m WHERE {{}}
"""
_REQUESTS_OF_SLOT = f"""
    SELECT context, output_is_partial, {", ".join(AMOUNTS)} FROM ({REQUESTS}) m
    WHERE session_id = ? AND seq BETWEEN ? AND ? AND created_at / {SLOT_MS} = ? / {SLOT_MS}
        AND model IS ? AND git_branch IS ? AND service_tier IS ?
        AND (reported_nanodollars > 0) = ? AND {{}}
"""

# As `provenance.shares.Share`: from and until an epoch ms, and a part of 1.
_Share = tuple[float, float, float]


class PricedRequests(NamedTuple):
    """Requests that no grouping splits. `amounts` are the sums of `AMOUNTS`."""

    session_id: str
    at: int
    model: str | None
    branch: str | None
    requests: int
    amounts: Sequence[int]
    output_is_partial: bool
    cost: Cost

    def scaled(self, part: float) -> PricedRequests:
        """Return a part of the tokens and the cost. A request that is shared still counts."""
        whole = self.cost.picodollars
        cost = self.cost._replace(picodollars=whole and round(whole * part))
        return self._replace(amounts=[round(each * part) for each in self.amounts], cost=cost)


class UsageTotals(NamedTuple):
    """`cost` is an estimate in US dollars without `unpriced_models`; None if nothing is priced.

    Where only a part of a model's price is unknown, its name there says so: `gpt-5.3 (fast tier)`.
    """

    requests: int
    tokens_input: int
    tokens_output: int
    tokens_reasoning: int
    tokens_cache_read: int
    tokens_cache_write: int
    cost: float | None
    unpriced_models: list[str]
    web_searches: int
    tokens_are_lower_bound: bool
    cost_is_lower_bound: bool

    @property
    def token_counts(self) -> dict[str, int]:
        return {column: getattr(self, column) for column in TOKEN_COLUMNS}

    @property
    def tokens(self) -> int:
        return sum(self.token_counts.values())

    def caveat(self) -> str:
        """Return what to say beside its cost. Model names are logged text: clean it to show it."""
        text = "Costs are estimates at API prices, not a bill."
        if self.unpriced_models:
            text = (
                "Costs are estimates and leave out unpriced models:"
                f' {", ".join(self.unpriced_models)}. Give them "prices" in the global config.'
            )
        if self.tokens_are_lower_bound:
            text += f" {footnote([self.as_row()])}"
        return text

    def as_row(self) -> dict[str, Any]:
        """Return its fields as JSON values."""
        return {**self._asdict(), "cost_is_estimate": True}


class UsageReport(NamedTuple):
    """`total` covers the whole selection, including the `left_out` rows beyond the limit."""

    by: str
    rows: dict[str | None, UsageTotals]
    total: UsageTotals
    left_out: int
    # The name of each project, or the short id and title of each session.
    names: dict[str | None, str]

    @property
    def is_by_period(self) -> bool:
        return self.by in _PERIODS

    def label(self, group: str | None) -> str:
        """Return what to call a row in a table."""
        return self.names.get(group) or group or "(none)"

    def json_rows(self) -> list[dict[str, Any]]:
        return [{self.by: group, **usage.as_row()} for group, usage in self.rows.items()]


def usage_by(
    warehouse: Warehouse, by: str = "day", selection: Selection = EVERYTHING, limit: int = 0
) -> UsageReport:
    """Return usage by one of `GROUPS`, or by hour: periods in order, others most expensive first.

    A limit keeps the latest periods, or the most expensive groups. Commits get only their share of
    a session that served others too.
    """
    if selection.commits:
        from agentlog_query.provenance.commits import commit_range
        from agentlog_query.provenance.shares import session_shares

        shares = session_shares(
            warehouse, commit_range(warehouse, selection.commits, selection.cwd)
        )
        tops = [top for top in shares if selection.sessions is None or top in selection.sessions]
        selection = selection._replace(commits=(), sessions=tops)
        chosen = {each for (each,) in warehouse.db.execute(*counted_sessions(warehouse, selection))}
        shared = _shared_requests(warehouse, {top: shares[top] for top in tops}, selection)
        requests = [p for each in shared.values() for p in each if p.session_id in chosen]
    else:
        requests = list(
            _priced_requests(warehouse, counted_sessions(warehouse, selection), selection)
        )
    group_of = _grouping(warehouse, by)
    groups: dict[str | None, list[PricedRequests]] = defaultdict(list)
    for priced in requests:
        groups[group_of(priced)].append(priced)
    return usage_report(warehouse, by, groups, limit)


def usage_report(
    store: Store, by: str, groups: Mapping[str | None, Sequence[PricedRequests]], limit: int
) -> UsageReport:
    """Sum up, order and name groups of requests."""
    rows = [
        (name, sum_requests(groups[name])) for name in sorted(groups, key=lambda name: name or "")
    ]
    if by in _PERIODS:
        rows = rows[-limit:]
    else:
        rows = sorted(rows, key=lambda row: (-(row[1].cost or 0), -row[1].tokens))[: limit or None]
    names = full_names(store) if by == "user" else {}
    for start in range(0, len(rows) if by in _NAMES else 0, _NAMES_PER_QUERY):
        ids = store.select_values(name or "" for name, _ in rows[start : start + _NAMES_PER_QUERY])
        names.update(store.db.execute(*ids.inside(_NAMES[by])))
    total = sum_requests([priced for requests in groups.values() for priced in requests])
    return UsageReport(by, dict(rows), total, len(groups) - len(rows), names)


def session_usage(warehouse: Warehouse, session_ids: Iterable[str]) -> dict[str, UsageTotals]:
    """Return the usage of each session, with that of all subagents below it."""
    requests = _with_subagents_requests(warehouse, session_ids, EVERYTHING)
    return {top: sum_requests(each) for top, each in requests.items()}


def usage_in_shares(
    warehouse: Warehouse, shares: Mapping[str, Sequence[_Share]]
) -> tuple[dict[str, UsageTotals], UsageTotals]:
    """Return `session_usage` for only some shares of each session, and the total."""
    from agentlog_query.sessions import top_session

    requests = _shared_requests(warehouse, shares, EVERYTHING)
    # A subagent may be named beside its session.
    tops = {each: top_session(warehouse, each) for each in requests}
    counted = (each for each, top in tops.items() if top == each or top not in tops)
    total = sum_requests([priced for each in counted for priced in requests[each]])
    return {each: sum_requests(own) for each, own in requests.items()}, total


def _shared_requests(
    warehouse: Warehouse, shares: Mapping[str, Sequence[_Share]], selection: Selection
) -> dict[str, list[PricedRequests]]:
    sessions_by_share = defaultdict(list)
    for session, own in shares.items():
        for share in own:
            sessions_by_share[share].append(session)
    requests: dict[str, list[PricedRequests]] = {session: [] for session in shares}
    for (start, end, part), sessions in sessions_by_share.items():
        times = max(start, selection.since or -inf), min(end, selection.until or inf)
        since, until = (None if isinf(at) else int(at) for at in times)
        within = selection._replace(since=since, until=until)
        for session, found in _with_subagents_requests(warehouse, sessions, within).items():
            requests[session] += (priced.scaled(part) for priced in found)
    return requests


def _with_subagents_requests(
    warehouse: Warehouse, session_ids: Iterable[str], selection: Selection
) -> dict[str, list[PricedRequests]]:
    from agentlog_query.sessions import with_subagents

    members = {top: with_subagents(warehouse, top) for top in session_ids}
    own: dict[str, list[PricedRequests]] = {
        member: [] for each in members.values() for member in each
    }
    for priced in _priced_requests(warehouse, select_values(own), selection):
        own[priced.session_id].append(priced)
    return {top: [p for member in each for p in own[member]] for top, each in members.items()}


def _priced_requests(
    warehouse: Warehouse, sessions: Sql, selection: Selection
) -> Iterator[PricedRequests]:
    """Yield the selection's requests in the sessions whose ids the query `sessions` gives.

    Most are priced a slot at a time (see `sqlite.usage_slots`). A slot's requests are priced one by
    one if the date range cuts through it, or if they differ in their long-context rate.
    """
    prices, in_range = Prices(warehouse.home), time_condition(selection, "m.created_at")
    wanted = all_of([request_condition(warehouse, selection), in_range])
    # If the range starts or ends inside a slot, the slot's own time does not decide.
    cut = {moment // SLOT_MS for moment in in_range.parameters}
    is_cut = [Sql(f"m.created_at / {SLOT_MS} = ?", (slot,)) for slot in cut]
    where = all_of([sessions.inside("m.session_id IN ({})"), any_of([wanted, *is_cut])])
    slots = warehouse.db.execute(*where.inside(_SLOTS))
    one_by_one = _REQUESTS_OF_SLOT.format(wanted.text)
    for row in slots:
        session, at, model, branch, tier, first, last, least, most, requests, partial = row[:11]
        price, amounts = prices[model, tier], row[11:]
        if at // SLOT_MS not in cut and not price.changes_between(least, most):
            cost = price.cost(at, most, amounts)
            yield PricedRequests(session, at, model, branch, requests, amounts, bool(partial), cost)
            continue
        slot = (session, first, last, at, model, branch, tier, amounts[-1] > 0)
        for context, partial, *own in warehouse.db.execute(one_by_one, (*slot, *wanted.parameters)):
            cost = price.cost(at, context, own)
            yield PricedRequests(session, at, model, branch, 1, own, bool(partial), cost)


def _grouping(warehouse: Warehouse, by: str) -> Callable[[PricedRequests], str | None]:
    """Return the function that names the group of some requests."""
    if by in UNITS:
        return lambda priced: period_name(by, priced.at)
    if by == "block":
        from agentlog_query.usage.blocks import Blocks

        blocks = Blocks(warehouse)
        return lambda priced: blocks.name_of(priced.session_id, priced.at)
    if by in GROUPS_OF_TOP:
        names: dict[str, str | None] = dict(warehouse.db.execute(_OF_TOP.format(GROUPS_OF_TOP[by])))
        return lambda priced: names.get(priced.session_id)
    if by in ("model", "branch"):
        return attrgetter(by)
    raise QueryError(f"usage cannot be grouped by {by!r}; use one of {', '.join(GROUPS)}")


def counted_sessions(store: Store, selection: Selection) -> Sql:
    """Return the query for the ids of the selected sessions and their subagents."""
    top_level = [
        undated_condition(store, selection, without=(*REQUEST_FIELDS, *_STARTED_BY_FIELDS))
    ]
    per_session: list[Sql] = []
    for term in selection.terms():
        if term.field in _STARTED_BY_FIELDS:
            condition = session_term(store, term, selection)
            (per_session if _tells_subagents_apart(term) else top_level).append(condition)
    chosen = all_of([all_of(top_level).inside(_WITH_SUBAGENTS), *per_session])
    return chosen.inside("SELECT id FROM session s WHERE {}")


def _tells_subagents_apart(term: Term) -> bool:
    return term.field == "agent" or "agent" in map(str.lower, term.values)


def sum_requests(requests: Sequence[PricedRequests]) -> UsageTotals:
    sums = dict(zip(AMOUNTS, map(sum, zip(*(priced.amounts for priced in requests)))))
    costs = [cost for priced in requests if (cost := priced.cost.picodollars) is not None]
    unpriced = {name for priced in requests for name in priced.cost.unpriced}
    is_partial = any(priced.output_is_partial for priced in requests)
    return UsageTotals(
        requests=sum(priced.requests for priced in requests),
        **{column: sums.get(column, 0) for column in (*TOKEN_COLUMNS, "web_searches")},
        cost=dollars(sum(costs) if costs else None),
        unpriced_models=sorted(unpriced),
        tokens_are_lower_bound=is_partial,
        cost_is_lower_bound=is_partial or bool(unpriced),
    )
