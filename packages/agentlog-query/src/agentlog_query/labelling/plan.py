"""What a run would send and cost. Nothing here contacts a model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.labelling.items import SkipReason
from agentlog_query.labelling.pending import Job, Work
from agentlog_query.labelling.protocol import Question, question_for
from agentlog_query.labelling.tasks import Task
from agentlog_query.reports.expressions import CHARS_PER_TOKEN
from agentlog_query.usage.prices import Prices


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


def plan(job: Job) -> list[TaskPlan]:
    """Return an estimate for each task, without retries.

    Call it before a run or a preview. It reads every excerpt, so a secret that one gives away by
    its context is then hidden in all the others.
    """
    prices = Prices(job.warehouse.home)
    return [_task_plan(job, job.work(task), prices) for task in job.tasks]


def questions(job: Job, task: Task) -> Iterator[Question]:
    """Yield the requests that a run would make for a task."""
    return _questions(job, job.work(task))


def _questions(job: Job, work: Work) -> Iterator[Question]:
    for batch in job.batches(work.inputs, work.task.batch_size):
        yield question_for(work.task, [one.item for one in batch])


def _task_plan(job: Job, work: Work, prices: Prices) -> TaskPlan:
    task, model = work.task, job.model.name
    # In bytes, since text outside ASCII takes more tokens a character.
    lengths = [
        len((asked.instructions + asked.records).encode()) for asked in _questions(job, work)
    ]
    tokens_input = sum(lengths) // CHARS_PER_TOKEN
    tokens_output = len(work.inputs) * task.answer_tokens
    return TaskPlan(
        task=task.name,
        version=task.version,
        model=model,
        labelled=work.labelled,
        pending=work.records,
        to_send=len(work.inputs),
        requests=len(lengths),
        tokens_input=tokens_input,
        tokens_output=tokens_output,
        cost=prices.estimate(model, tokens_input, tokens_output),
        no_output=work.skipped[SkipReason.NO_OUTPUT],
        no_text=work.skipped[SkipReason.NO_TEXT],
        active=work.skipped[SkipReason.ACTIVE],
    )
