"""Taking over the model labels of imported sessions. None replaces an answer that is here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any, Optional, TypeVar

import msgspec

from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_format.times import now_ms
from agentlog_query.receiving.folders import CopiedFolder
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.label_file import Execute, changing_labels
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor

T = TypeVar("T", bound=msgspec.Struct)
_Text = Annotated[str, msgspec.Meta(max_length=10_000)]
_Number = Annotated[int, msgspec.Meta(ge=0, le=2**50)]

_SESSION_OF = {
    "session": "SELECT id FROM session WHERE id = ?",
    "tool_call": "SELECT session_id FROM tool_call WHERE id = ?",
    "message": "SELECT session_id FROM message WHERE id = ?",
    "reaction": "SELECT session_id FROM message WHERE id = rtrim(rtrim(?, '0123456789'), '#')",
}
_IS_ANSWERED = """
    SELECT 1 FROM label WHERE record_id = ?1 AND name = ?2 AND labeller = ?3
    UNION ALL SELECT 1 FROM label WHERE record_id = rtrim(rtrim(?1, '0123456789'), '#')
        AND name = 'act' AND labeller = ?3 AND ?4 = 'reaction'
"""


# These have the columns of the label tables, in order.
class _Label(msgspec.Struct):
    record_type: _Text
    record_id: _Text
    labeller: _Text
    version: _Number
    name: _Text
    value: _Text
    labelled_at: _Number


class _Input(msgspec.Struct):
    record_id: _Text
    task: _Text
    labeller: _Text
    session_id: _Text
    digest: _Text


class _Run(msgspec.Struct):
    id: _Number
    started_at: _Number
    ended_at: _Number
    outcome: _Text
    error: Optional[_Text]
    model: _Text


class _RunTask(msgspec.Struct):
    run_id: _Number
    task: _Text
    version: _Number
    planned: _Number
    done: _Number


class _Line(msgspec.Struct, tag="labels"):
    labels: list[_Label]
    inputs: list[_Input] = []


class IncomingLabels:
    """Collects labels, and saves them once their sessions are indexed."""

    def __init__(self) -> None:
        self._labels: list[_Label] = []
        self._inputs: list[_Input] = []
        self._runs: list[_Run] = []
        self._run_tasks: dict[int, list[_RunTask]] = defaultdict(list)

    def take_line(self, line: bytes) -> bool:
        """Tell whether a line of an archive is the one with a session's labels, and keep those."""
        if b'"labels"' in line:
            with suppress(*DECODE_ERRORS):
                found = msgspec.json.decode(line)
                if isinstance(found, dict) and found.get("type") == "labels":
                    with suppress(msgspec.ValidationError):
                        parsed = msgspec.convert(found, _Line)
                        self._labels += parsed.labels
                        self._inputs += parsed.inputs
                    return True
        return False

    def take_folder(self, folder: CopiedFolder, *, with_runs: bool) -> None:
        """Before release 0.3, labels were kept in the warehouse alone."""

        def read(table: str, shape: type[T]) -> list[T]:
            fields, home = shape.__struct_fields__, folder.home
            rows = folder.rows(home.labels, table, ", ".join(fields))
            if not home.labels.exists() or home.labels in folder.unreadable:
                rows = folder.rows(home.warehouse, table, ", ".join(fields))
            return _valid((dict(zip(fields, row)) for row in rows), shape)

        self._labels += read("label", _Label)
        self._inputs += read("label_input", _Input)
        if with_runs:
            self._runs += read("label_run", _Run)
            for task in read("label_run_task", _RunTask):
                self._run_tasks[task.run_id].append(task)

    def missing(self, warehouse: Database) -> dict[str, list[_Label]]:
        """Return, by session, the labels of indexed records that their model has not given here."""
        missing = defaultdict(list)
        for label in self._labels:
            query = None if label.labeller == "rules" else _SESSION_OF.get(label.record_type)
            if session_id := query and warehouse.value(query, (label.record_id,)):
                key = label.record_id, label.name, label.labeller, label.record_type
                if not warehouse.value(_IS_ANSWERED, key):
                    missing[session_id].append(label)
        return missing

    def save(self, warehouse: Database, labels: Sequence[_Label], *, with_inputs: bool) -> int:
        """Return how many were new. An input lets its answer be reused for other records."""
        if not (labels or self._runs):
            return 0
        redactor, added = make_redactor(warehouse.home, load_config(warehouse.home)), 0
        answers, now = {(label.record_id, label.labeller) for label in labels}, now_ms()
        with warehouse.writing(), changing_labels(warehouse) as execute:
            for label in labels:
                label.value = redactor.redact(label.value)
                label.labelled_at = min(label.labelled_at, now)
                added += _insert(execute, "label", *msgspec.structs.astuple(label))
            for each in self._inputs if with_inputs else ():
                if (each.record_id, each.labeller) in answers:
                    _insert(execute, "label_input", *msgspec.structs.astuple(each))
            known = set(warehouse.db.execute("SELECT started_at, model FROM label_run"))
            for run in (run for run in self._runs if (run.started_at, run.model) not in known):
                new_id = warehouse.value("SELECT coalesce(max(id), 0) + 1 FROM label_run")
                error = run.error and redactor.redact(run.error)
                facts = run.started_at, run.ended_at, run.outcome, error, run.model
                _insert(execute, "label_run", new_id, None, *facts)
                for task in self._run_tasks[run.id]:
                    _insert(execute, "label_run_task", new_id, *msgspec.structs.astuple(task)[1:])
        return added


def _insert(execute: Execute, table: str, *row: object) -> int:
    marks = ", ".join("?" * len(row))
    return execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row).rowcount


def _valid(rows: Iterable[dict[str, Any]], shape: type[T]) -> list[T]:
    valid = []
    for row in rows:
        with suppress(msgspec.ValidationError):
            valid.append(msgspec.convert(row, shape))
    return valid
