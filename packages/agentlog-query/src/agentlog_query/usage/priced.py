"""The selected requests with their cost.

Most are priced a slot at a time (see `sqlite.usage_slots`). A slot's requests are priced one by one
if the date range cuts through it, or if they differ in their long-context rate.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import DATE_FIELDS
from agentlog_query.scoping.conditions import request_condition, time_condition
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import Sql, all_of, any_of
from agentlog_query.sqlite.usage_slots import AMOUNTS, REQUESTS, SLOT_MS
from agentlog_query.usage.prices import Cost, Prices
from agentlog_query.warehouse import Warehouse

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


def priced_requests(
    warehouse: Warehouse, sessions: Sql, selection: Selection
) -> Iterator[PricedRequests]:
    """Yield the selection's requests in the sessions whose ids the query `sessions` gives."""
    prices, cut = Prices(warehouse.home), _slots_cut_by_range(selection)
    wanted = all_of([request_condition(selection), time_condition(selection, "m.created_at")])
    # If the range starts or ends inside a slot, the slot's own time does not decide.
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


def _slots_cut_by_range(selection: Selection) -> set[int]:
    moments = [selection.since, selection.until]
    for term in selection.terms():
        if term.field in DATE_FIELDS:
            moments += [moment for typed in term.values for moment in parse_span(typed)]
    return {moment // SLOT_MS for moment in moments if moment is not None}
