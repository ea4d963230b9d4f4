"""Writing and removing model labels. A record has one answer from each model for each task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from agentlog_format.times import now_ms
from agentlog_query.errors import QueryError
from agentlog_query.labelling.fields import TEXT_CHARS, Answer, Fields, Text
from agentlog_query.labelling.items import Item
from agentlog_query.labelling.job import RecordToLabel, Reuse
from agentlog_query.labelling.tasks import REACTION_FIELDS, Task
from agentlog_query.scoping.conditions import session_condition
from agentlog_query.selection import Selection
from agentlog_query.sqlite.label_file import Execute, changing_labels
from agentlog_query.sqlite.shared_queries import OWNER_ID
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of
from agentlog_query.warehouse import Warehouse

# The range lets SQLite seek to a record and its reactions.
_OF_RECORD = f"record_id >= ? AND record_id < ? || '$' AND {OWNER_ID} = ? AND labeller = ?"
_LABELS = "SELECT record_id, name, value FROM label WHERE {}"

# What follows the record's id (`#<n>` for a reaction, else nothing), a name and a value.
Label = tuple[str, str, str]


def labels_of(task: Task, item: Item, answer: Answer, redact: Callable[[str], str]) -> list[Label]:
    """Return what to store of a valid answer. Made-up quotes and steps are left out."""
    own = {name: value for name, value in answer.items() if name not in item.unasked}
    if "replyQuote" in own and own["replyQuote"] not in " ".join(item.shown["reply"].split()):
        del own["replyQuote"]
    groups: list[tuple[str, Fields, Answer]] = [("", task.fields, own)]
    for number, reaction in enumerate(own.pop("reactions", ()), 1):
        steps = (item.step_ids[n - 1] for n in reaction["steps"] if 0 < n <= len(item.step_ids))
        groups.append((f"#{number}", REACTION_FIELDS, {**reaction, "steps": ",".join(steps)}))
    return [
        (suffix, name, redact(value)[:TEXT_CHARS] if isinstance(fields[name], Text) else value)
        for suffix, fields, values in groups
        for name, value in values.items()
        if value
    ]


@contextmanager
def writing(warehouse: Warehouse) -> Iterator[Execute]:
    """Run a block of changes to the labels as one transaction."""
    with warehouse.writing(), changing_labels(warehouse) as execute:
        yield execute


def exists(warehouse: Warehouse, task: Task, record: RecordToLabel) -> bool:
    """A session can be forgotten or pruned while a run is under way."""
    return bool(warehouse.value(f"SELECT 1 FROM {task.table} WHERE id = ?", (record.id,)))


def save(
    warehouse: Warehouse,
    execute: Execute,
    task: Task,
    labeller: str,
    record: RecordToLabel,
    labels: Sequence[Label],
) -> bool:
    """Replace a model's answer for a record. Tell whether it was stored."""
    if not (labels and exists(warehouse, task, record)):
        return False
    now = now_ms()
    execute(*_of_record(task, record.id, labeller).inside("DELETE FROM label WHERE {}"))
    for suffix, name, value in labels:
        kind = "reaction" if suffix else task.table
        row = kind, record.id + suffix, labeller, task.version, name, value, now
        execute("INSERT INTO label VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    execute(
        "INSERT OR REPLACE INTO label_input VALUES (?, ?, ?, ?, ?)",
        (record.id, task.name, labeller, record.session_id, record.digest),
    )
    return True


def save_reuses(warehouse: Warehouse, execute: Execute, task: Task, reuses: Sequence[Reuse]) -> int:
    """Copy answers to the records with the same input, and return how many."""
    # All are read first: a record that answers are copied from may be replaced here too.
    copies = []
    for record, source_id, labeller in reuses:
        where = _of_record(task, source_id, labeller)
        rows = warehouse.db.execute(*where.inside(_LABELS))
        labels = [(full_id[len(source_id) :], name, value) for full_id, name, value in rows]
        copies.append((labeller, record, labels))
    return sum(save(warehouse, execute, task, *copy) for copy in copies)


def selected_labels(warehouse: Warehouse, task: Task, selection: Selection) -> Sql:
    """Return the condition on `label` for the models' labels of a task in the selected sessions."""
    conditions = [_of_task(task), Sql("labeller != 'rules'")]
    if (sessions := session_condition(warehouse, selection)) != ALWAYS:
        ids = sessions.inside("SELECT id FROM session s WHERE {}")
        if task.table != "session":
            ids = ids.inside(f"SELECT id FROM {task.table} WHERE session_id IN ({{}})")
        conditions.append(ids.inside(f"{OWNER_ID} IN ({{}})"))
    return all_of(conditions)


def check_labeller(warehouse: Warehouse, model: str) -> None:
    """Raise QueryError unless this model has given labels."""
    if model == "rules":
        raise QueryError("the rules' labels are worked out from the logs; name a model")
    query = "SELECT DISTINCT labeller FROM label WHERE labeller != 'rules' ORDER BY 1"
    if model not in (known := [name for (name,) in warehouse.db.execute(query)]):
        others = f"there are labels from {', '.join(known)}" if known else "no model has given any"
        raise QueryError(f"no labels from {model!r}; {others}")


def labelled_by(
    warehouse: Warehouse, model: str, tasks: Iterable[Task], selection: Selection
) -> list[tuple[Task, str]]:
    """Return each answer that a model has given, as its task and its record's id."""
    check_labeller(warehouse, model)
    answers: list[tuple[Task, str]] = []
    for task in tasks:
        where = all_of([Sql("labeller = ?", (model,)), selected_labels(warehouse, task, selection)])
        query = where.inside(f"SELECT DISTINCT {OWNER_ID} FROM label WHERE {{}}")
        answers += ((task, record_id) for (record_id,) in warehouse.db.execute(*query))
    return answers


def drop(warehouse: Warehouse, model: str, answers: Iterable[tuple[Task, str]]) -> None:
    """Remove a model's answers, which makes their records pending again. Runs stay on record."""
    with writing(warehouse) as execute:
        for task, record_id in answers:
            execute(*_of_record(task, record_id, model).inside("DELETE FROM label WHERE {}"))
            execute(
                "DELETE FROM label_input WHERE record_id = ? AND task = ? AND labeller = ?",
                (record_id, task.name, model),
            )


def _of_record(task: Task, record_id: str, labeller: str) -> Sql:
    return all_of([Sql(_OF_RECORD, (record_id, record_id, record_id, labeller)), _of_task(task)])


def _of_task(task: Task) -> Sql:
    reactions = REACTION_FIELDS if "reactions" in task.fields else ()
    names = (*task.fields, *reactions)
    return Sql(f"name IN ({', '.join('?' * len(names))})", names)
