"""A session's records, with every field that they were logged with."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from agentlog_format.corrections import Version, corrected
from agentlog_format.jsonl import MAX_DEPTH, LineDecoder, complete_lines, within_depth
from agentlog_query.errors import NotFoundError
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import LOGS_OF_SESSION

Object = dict[str, object]

_CORRECTIONS = "SELECT total(corrections) FROM log_file WHERE session_id = ?"


def logged_records(warehouse: Database, session_id: str) -> Iterator[Object]:
    """Yield the objects in a session's logs, merged by id and with corrections applied.

    Damaged lines are repaired or left out.
    """
    rows = warehouse.db.execute(LOGS_OF_SESSION, (session_id,))
    paths = [path for (stored,) in rows if (path := warehouse.home.path / stored).is_file()]
    if not paths:
        raise NotFoundError(f"the log of {session_id} was deleted; export it with --format text")
    has_corrections = warehouse.db.execute(_CORRECTIONS, (session_id,)).fetchone()[0]
    for record in (_corrected if has_corrections else _first_of_each_id)(_objects(paths)):
        yield within_depth(record, MAX_DEPTH + 1)


def _objects(paths: list[Path]) -> Iterator[Object]:
    decoder = LineDecoder[Object](dict)
    for path in paths:
        with path.open("rb") as stream:
            for line, _ in complete_lines(stream):
                yield from decoder.decode(line)


def _first_of_each_id(records: Iterator[Object]) -> Iterator[Object]:
    """Unlike `_corrected`, this keeps no record in memory."""
    seen = set()
    for record in records:
        record_id = record.get("id")
        if not isinstance(record_id, str) or record_id not in seen:
            seen.add(str(record_id))
            yield record


def _corrected(records: Iterator[Object]) -> Iterator[Object]:
    """Drop the fields of corrections, so that any reader understands the result."""
    for record in corrected(records, _version):
        yield {name: value for name, value in record.items() if name not in ("revision", "after")}


def _version(record: Object) -> Version:
    record_id, revision, after = map(record.get, ("id", "revision", "after"))
    return Version(
        id=record_id if isinstance(record_id, str) else None,
        revision=revision if isinstance(revision, int) else 0,
        after=after if isinstance(after, str) else None,
        is_withdrawal=record.get("type") == "withdrawal",
    )
