"""A labelling run. Each answer is stored as it comes, so the next run goes on from there."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_query.labelling import store
from agentlog_query.labelling.job import Input, Job, TaskPlan
from agentlog_query.labelling.model import (
    ERROR_CHARS,
    Completion,
    Model,
    ModelError,
    Outcome,
    TooLongError,
    TooSlowError,
)
from agentlog_query.labelling.protocol import Question, question_for, read_answers
from agentlog_query.labelling.tasks import Task
from agentlog_query.sqlite.label_file import Execute
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home.locks import FileLock

# The size of the batches in which bad items are tried again. Alone, one cannot spoil another.
_RETRY_SIZES = (5, 1)
# A model that fails on this many inputs in a row would only waste money on the rest.
_MOST_GIVEN_UP = 30
# On Windows, a wait with no timeout does not notice Ctrl+C.
_POLL_SECONDS = 0.2
_CANCEL_WAIT_SECONDS = 0.5


class _NoValidAnswerError(Exception):
    """Raised when the server responds, but the run gets no labels from it."""


@dataclass
class TaskProgress:
    """How many of one task's records are planned, and how many are labelled."""

    task: str
    planned: int
    done: int = 0


class _Batch(NamedTuple):
    task: Task
    inputs: list[Input]
    retries: int = 0


class Run:
    """Call `perform` once; the attributes then tell how it went.

    It sends no more than `plans` said, though the sessions may have gone on since.
    """

    def __init__(
        self, job: Job, plans: Sequence[TaskPlan], on_progress: Callable[[TaskProgress], None]
    ) -> None:
        self._agreed = {plan.task: plan.to_send for plan in plans}
        self.outcome: Outcome = "failed"
        self.error: str | None = None
        # Why the latest input without a valid answer got none. It may quote a session, so unlike
        # `error` it is not stored.
        self.reason: str | None = None
        self.progress_by_task: list[TaskProgress] = []
        self.tokens_input = self.tokens_output = 0
        self._job, self._warehouse, self._on_progress = job, job.warehouse, on_progress
        self._in_flight: dict[Future[Completion], _Batch] = {}
        self._waiting: deque[_Batch] = deque()
        self._has_answered = self._has_valid_answer = False
        self._given_up = self._id = 0

    def perform(self) -> None:
        """Label what is pending. A KeyboardInterrupt ends it as `stopped`."""
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._warehouse.home.labels_lock, wait=0))
            except LockTimeoutError:
                raise LockTimeoutError("another labelling run is under way; let it end") from None
            self._open()
            try:
                for task in self._job.tasks:
                    self._label(task)
                if self.reason and not self._has_valid_answer:
                    raise _NoValidAnswerError(f"{self._job.model.name} gave no valid answer")
                self.outcome = "ok"
            except KeyboardInterrupt:
                self.outcome = "stopped"
            except _NoValidAnswerError as error:
                self.error = str(error)
            except ModelError as error:
                # The error explains itself.
                self.reason = None
                self.outcome, self.error = error.outcome, self._job.redactor.redact(str(error))
            except Exception as error:
                self.error = self._job.redactor.redact(str(error))
                raise
            finally:
                self._close()

    def _open(self) -> None:
        with store.writing(self._warehouse) as execute:
            # We hold the lock, so a run with no outcome was killed.
            execute(
                "UPDATE label_run SET outcome = 'stopped', error = 'interrupted'"
                " WHERE outcome ISNULL",
                (),
            )
            inserted = execute(
                "INSERT INTO label_run (pid, started_at, model) VALUES (?, ?, ?)",
                (os.getpid(), now_ms(), self._job.model.name),
            )
        self._id = inserted.lastrowid or 0

    def _close(self) -> None:
        # Ctrl+C can arrive after BEGIN, and before the block that would roll it back.
        self._warehouse.db.rollback()
        self._job.model.cancel()
        for answer in wait(self._in_flight, _CANCEL_WAIT_SECONDS).done:
            if not answer.exception():
                self._save(self._in_flight[answer], answer.result())
        with store.writing(self._warehouse) as execute:
            execute(
                "UPDATE label_run SET ended_at = ?, outcome = ?, error = ? WHERE id = ?",
                (now_ms(), self.outcome, self.error, self._id),
            )

    def _label(self, task: Task) -> None:
        work = self._job.work(task)
        del work.inputs[self._agreed[task.name] :]
        self.progress_by_task.append(TaskProgress(task.name, work.records))
        with store.writing(self._warehouse) as execute:
            row = self._id, task.name, task.version, work.records
            execute("INSERT INTO label_run_task VALUES (?, ?, ?, ?, 0)", row)
            self._count(execute, store.save_reuses(self._warehouse, execute, task, work.reuses))
        self._waiting += (_Batch(task, b) for b in self._job.batches(work.inputs, task.batch_size))
        self._given_up = 0
        ending: Exception | None = None
        while self._in_flight or (self._waiting and not ending):
            self._on_progress(self.progress_by_task[-1])
            # One request finds a missing model or a bad key as well as four would.
            room = self._job.model.limits.parallel if self._has_answered else 1
            if self._waiting and not ending and len(self._in_flight) < room:
                self._send(self._waiting.popleft())
                continue
            for answer in wait(self._in_flight, _POLL_SECONDS, FIRST_COMPLETED).done:
                try:
                    self._receive(self._in_flight.pop(answer), answer)
                except (ModelError, _NoValidAnswerError) as error:
                    # The other requests are already paid for, so wait for their answers.
                    ending = ending or error
        if ending:
            raise ending

    def _send(self, batch: _Batch) -> None:
        inputs = [
            records
            for records in batch.inputs
            if any(store.exists(self._warehouse, batch.task, record) for record in records)
        ]
        if inputs:
            question = question_for(batch.task, [records[0].item for records in inputs])
            answer = _ask_in_thread(self._job.model, question)
            self._in_flight[answer] = batch._replace(inputs=inputs)

    def _receive(self, batch: _Batch, answer: Future[Completion]) -> None:
        model = self._job.model
        try:
            completion = answer.result()
        except TooLongError as error:
            self._note_reason(f"the request was too long: {error}")
            self._retry(batch, batch.inputs if len(batch.inputs) > 1 else [])
            self._given_up += len(batch.inputs) == 1
        except TooSlowError:
            self._note_reason(f"no answer in {model.limits.timeout_seconds} s")
            self._given_up += len(batch.inputs)
            if not self._has_answered or self._given_up >= _MOST_GIVEN_UP:
                raise ModelError(
                    "unreachable",
                    f"{model.name} gave no answer in {model.limits.timeout_seconds} s; for a slow"
                    ' model, raise "timeout_seconds" or lower "parallel" in the config\'s "labels"',
                ) from None
        except OSError as error:
            raise ModelError("failed", f"cannot ask {model.name} {model.route}: {error}") from None
        else:
            self._has_answered = True
            if unanswered := self._save(batch, completion):
                invalid = f"the answer did not have the form asked for: {completion.text}"
                fault = invalid if completion.text.strip() else "the answer was empty"
                self._note_reason(completion.problem or fault)
                self._retry(batch, unanswered)
        if self._given_up >= _MOST_GIVEN_UP:
            raise _NoValidAnswerError(
                f"{model.name} gave no valid answer for {self._given_up} records in a row"
            )

    def _note_reason(self, reason: str) -> None:
        redacted = self._job.redactor.redact(self._job.model.without_key(reason))
        self.reason = " ".join(redacted.split())[:ERROR_CHARS]

    def _save(self, batch: _Batch, completion: Completion) -> list[Input]:
        """Store the valid answers, and return the inputs that got none."""
        task, job = batch.task, self._job
        self.tokens_input += completion.tokens_input
        self.tokens_output += completion.tokens_output
        answers = read_answers(task, completion.text, len(batch.inputs))
        with store.writing(self._warehouse) as execute:
            saved = 0
            for records, answer in zip(batch.inputs, answers):
                if answer:
                    self._given_up, self._has_valid_answer = 0, True
                    labels = store.labels_of(task, records[0].item, answer, job.redactor.redact)
                    for record in records:
                        saved += store.save(
                            self._warehouse, execute, task, job.model.name, record, labels
                        )
            self._count(execute, saved)
        return [records for records, answer in zip(batch.inputs, answers) if not answer]

    def _retry(self, batch: _Batch, inputs: list[Input]) -> None:
        if batch.retries == len(_RETRY_SIZES):
            self._given_up += len(inputs)
            return
        smaller = self._job.batches(inputs, _RETRY_SIZES[batch.retries])
        self._waiting.extendleft(_Batch(batch.task, b, batch.retries + 1) for b in smaller)

    def _count(self, execute: Execute, records: int) -> None:
        progress = self.progress_by_task[-1]
        execute(
            "UPDATE label_run_task SET done = done + ? WHERE run_id = ? AND task = ?",
            (records, self._id, progress.task),
        )
        progress.done += records


def _ask_in_thread(model: Model, question: Question) -> Future[Completion]:
    """A `ThreadPoolExecutor` would not do: Python waits for its threads before it exits."""
    answer: Future[Completion] = Future()

    def ask() -> None:
        try:
            answer.set_result(model.ask(question))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer
