"""How far two models agree. That says nothing of which is right."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from agentlog_query.labelling.fields import Choice, Entries
from agentlog_query.labelling.store import check_labeller, selected_labels
from agentlog_query.labelling.tasks import Task
from agentlog_query.selection import Selection
from agentlog_query.sqlite.shared_queries import OWNER_ID
from agentlog_query.sqlite.sql_parts import Sql, all_of
from agentlog_query.warehouse import Warehouse

_DISAGREEMENTS_SHOWN = 8

# By field, then by record: one value, or one for each of a prompt's reactions.
Values = dict[str, dict[str, set[str]]]


class Disagreement(NamedTuple):
    first: str
    second: str
    records: int


class Agreement(NamedTuple):
    """One coded field, over the `records` that both models labelled."""

    task: str
    field: str
    first: str
    second: str
    records: int
    agreed: int
    percent: float
    disagreements: list[Disagreement]


def compare(
    warehouse: Warehouse, tasks: Sequence[Task], models: Sequence[str], selection: Selection
) -> list[Agreement]:
    """Compare each pair of `models`; one model with every other; or, with none, every pair."""
    for model in models:
        check_labeller(warehouse, model)
    found: list[Agreement] = []
    for task in tasks:
        values = _values(warehouse, task, selection)
        names = dict.fromkeys([*models, *(sorted(values) if len(models) < 2 else ())])
        for first, second in combinations([name for name in names if name in values], 2):
            if first in models or not models:
                found += _agreements(task, (first, second), values[first], values[second])
    return found


def _values(warehouse: Warehouse, task: Task, selection: Selection) -> dict[str, Values]:
    where = all_of(
        [Sql("version = ?", (task.version,)), selected_labels(warehouse, task, selection)]
    )
    query = where.inside(f"SELECT labeller, name, {OWNER_ID}, value FROM label WHERE {{}}")
    values: dict[str, Values] = {}
    for labeller, name, record_id, value in warehouse.db.execute(*query):
        values.setdefault(labeller, {}).setdefault(name, {}).setdefault(record_id, set()).add(value)
    return values


def _coded_fields(task: Task) -> Iterator[tuple[str, str]]:
    """Yield each field with the one that shows a record was labelled: no reaction is an answer."""
    for name, field in task.fields.items():
        if isinstance(field, Entries):
            coded = (inner for inner, kind in field.fields.items() if isinstance(kind, Choice))
            yield from ((inner, next(iter(task.fields))) for inner in coded)
        elif isinstance(field, Choice):
            yield name, name


def _agreements(task: Task, models: tuple[str, str], *sides: Values) -> Iterator[Agreement]:
    for name, marker_field in _coded_fields(task):
        shared = sides[0].get(marker_field, {}).keys() & sides[1].get(marker_field, {}).keys()
        pairs = Counter(
            tuple(",".join(sorted(side.get(name, {}).get(record, ["none"]))) for side in sides)
            for record in shared
        )
        differing = [Disagreement(a, b, count) for (a, b), count in pairs.items() if a != b]
        agreed = len(shared) - sum(one.records for one in differing)
        commonest = sorted(differing, key=lambda one: (-one.records, one))[:_DISAGREEMENTS_SHOWN]
        if shared:
            percent = round(100 * agreed / len(shared), 1)
            yield Agreement(task.name, name, *models, len(shared), agreed, percent, commonest)
