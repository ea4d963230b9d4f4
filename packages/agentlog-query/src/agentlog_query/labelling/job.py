"""What is left to label, and what that would send and cost. Nothing here contacts a model."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agentlog_query.labelling.excerpts import SessionText
from agentlog_query.labelling.items import Item, SkipReason
from agentlog_query.labelling.model import Model
from agentlog_query.labelling.protocol import Question, question_for, record_line
from agentlog_query.labelling.tasks import Task, named_tasks
from agentlog_query.reports.expressions import CHARS_PER_TOKEN
from agentlog_query.scoping.conditions import session_condition
from agentlog_query.selection import Selection
from agentlog_query.usage.prices import Prices
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor

_SESSIONS = """
    WITH chosen AS (SELECT id FROM session s WHERE {})
    SELECT id, root_session_id = id, origin = 'interactive' FROM session
    WHERE id IN chosen OR root_session_id IN chosen ORDER BY started_at DESC, id
"""
# An input counts as answered only while its labels are still there.
_ANSWERED = """
    SELECT record_id, digest, labeller FROM label_input i
    WHERE task = ?1 AND (?2 ISNULL OR labeller = ?2) AND EXISTS (
        SELECT 1 FROM label WHERE record_id = i.record_id AND labeller = i.labeller
            AND name IN (SELECT value FROM json_each(?4)))
    ORDER BY labeller = ?3
"""


class RecordToLabel(NamedTuple):
    id: str
    session_id: str
    digest: str
    item: Item


# One thing to ask: the records that would all show the model the same item.
Input = list[RecordToLabel]
# A record, the id of another with the same input, and the model that has answered for that one.
Reuse = tuple[RecordToLabel, str, str]


@dataclass
class Work:
    inputs: list[Input] = field(default_factory=list)
    reuses: list[Reuse] = field(default_factory=list)
    labelled: int = 0
    skipped: Counter[SkipReason] = field(default_factory=Counter)

    @property
    def records(self) -> int:
        return len(self.reuses) + sum(map(len, self.inputs))


class TaskPlan(NamedTuple):
    task: str
    version: int
    model: str
    labelled: int
    # The records that a run would label, and the different inputs that it would send for them.
    pending: int
    to_send: int
    requests: int
    tokens_input: int
    tokens_output: int
    # US dollars; None if the model has no price.
    cost: float | None
    # The records that cannot be labelled now, by `SkipReason`.
    no_output: int
    no_text: int
    active: int


class Job:
    """The selected sessions, and the model that is to label them.

    With `tasks` named, only this model's labels count as done; without, any model's do.
    """

    def __init__(
        self,
        warehouse: Warehouse,
        model: Model,
        selection: Selection,
        tasks: tuple[str, ...],
        # The most inputs to send for each task, newest sessions first; None or 0 for all.
        limit: int | None,
        # Only this many records of each task, the same ones for every model; None or 0 for all.
        sample: int | None,
    ) -> None:
        self.warehouse, self.model, self.tasks = warehouse, model, named_tasks(tasks)
        self._limit, self._sample = limit, sample
        self._only_labeller = model.name if tasks else None
        config = load_config(warehouse.home)
        # Whatever `redact` says: that setting is about the user's own disk.
        self.redactor = make_redactor(warehouse.home, config)
        where = session_condition(warehouse, selection).inside(_SESSIONS)
        self._sessions = warehouse.db.execute(*where).fetchall()
        if not config.redact:
            for session in self._sessions:
                SessionText(warehouse, self.redactor, session).learn_secrets()

    def plan(self) -> list[TaskPlan]:
        """Return an estimate for each task, without retries.

        Call it before a run or a preview. It reads every excerpt, so a secret that one gives away
        by its context is then hidden in all the others.
        """
        prices = Prices(self.warehouse.home)
        return [self._task_plan(task, self.work(task), prices) for task in self.tasks]

    def questions(self, task: Task, work: Work) -> Iterator[Question]:
        """Yield the requests that a run would make for a task."""
        for batch in self.batches(work.inputs, task.batch_size):
            yield question_for(task, [records[0].item for records in batch])

    def work(self, task: Task) -> Work:
        """Return what the task has to do now."""
        work, inputs = Work(), dict[str, Input]()
        asked = task.name, self._only_labeller, self.model.name, json.dumps(list(task.fields))
        answered = self.warehouse.db.execute(_ANSWERED, asked).fetchall()
        done = {(record_id, digest) for record_id, digest, _ in answered}
        sources = {digest: (record_id, labeller) for record_id, digest, labeller in answered}
        records: Iterable[RecordToLabel] = self._candidates(task, work.skipped)
        if self._sample:
            records = sorted(records, key=lambda record: _hash(record.id))[: self._sample]
        for record in records:
            if (record.id, record.digest) in done:
                work.labelled += 1
            elif record.digest in sources:
                work.reuses.append((record, *sources[record.digest]))
            else:
                inputs.setdefault(record.digest, []).append(record)
        work.inputs = list(inputs.values())[: self._limit or None]
        return work

    def batches(self, inputs: Sequence[Input], size: int) -> Iterator[list[Input]]:
        batch: list[Input] = []
        chars = 0
        for records in inputs:
            length = len(record_line(records[0].item, size))
            if batch and (len(batch) == size or chars + length > self.model.limits.batch_chars):
                yield batch
                batch, chars = [], 0
            batch.append(records)
            chars += length
        if batch:
            yield batch

    def _task_plan(self, task: Task, work: Work, prices: Prices) -> TaskPlan:
        texts = (asked.instructions + asked.records for asked in self.questions(task, work))
        # In bytes, since text outside ASCII takes more tokens a character.
        lengths = [len(text.encode()) for text in texts]
        tokens_input = sum(lengths) // CHARS_PER_TOKEN
        tokens_output = len(work.inputs) * task.answer_tokens
        return TaskPlan(
            task=task.name,
            version=task.version,
            model=self.model.name,
            labelled=work.labelled,
            pending=work.records,
            to_send=len(work.inputs),
            requests=len(lengths),
            tokens_input=tokens_input,
            tokens_output=tokens_output,
            cost=prices.estimate(self.model.name, tokens_input, tokens_output),
            no_output=work.skipped[SkipReason.NO_OUTPUT],
            no_text=work.skipped[SkipReason.NO_TEXT],
            active=work.skipped[SkipReason.ACTIVE],
        )

    def _candidates(self, task: Task, skipped: Counter[SkipReason]) -> Iterator[RecordToLabel]:
        for session in self._sessions:
            text = SessionText(self.warehouse, self.redactor, session)
            for found in task.find(text):
                if isinstance(found, SkipReason):
                    skipped[found] += 1
                    continue
                # An answer can name steps, so it suits only a record that has the very same.
                content = [task.name, task.version, found.shown, found.unasked, found.step_ids]
                digest = _hash(json.dumps(content))[:32]
                yield RecordToLabel(found.record_id, text.session_id, digest, found)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
