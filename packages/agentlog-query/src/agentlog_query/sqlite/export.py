"""A session's records, with every field that they were logged with."""

from __future__ import annotations

import time
from collections.abc import Iterator

from agentlog_format.corrections import Version, corrected
from agentlog_format.jsonl import MAX_DEPTH, LineDecoder, within_depth
from agentlog_query.errors import NotFoundError
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.log_reading import lines_of, logs_of
from agentlog_query.sqlite.label_file import LABELS_OF_SESSION, UNDER_ID
from agentlog_query.sqlite.log_folders import COUNTED

Object = dict[str, object]


def logged_records(warehouse: Database, session_id: str) -> Iterator[Object]:
    """Yield the objects in a session's logs, merged by id and with corrections applied.

    Damaged lines are repaired or left out.
    """
    logs, home = logs_of(warehouse, session_id), warehouse.home.path
    paths = [path for log in logs if log.role == COUNTED and (path := home / log.path).is_file()]
    if not paths:
        raise NotFoundError(f"the log of {session_id} was deleted; export it with --format text")
    decoder = LineDecoder[Object](dict)
    objects = (each for path in paths for line in lines_of(path) for each in decoder.decode(line))
    merge = _corrected if any(log.corrections for log in logs) else _first_of_each_id
    for record in merge(objects):
        yield within_depth(record, MAX_DEPTH + 1)


def labels_record(warehouse: Database, session_id: str) -> list[Object]:
    """Return the line of an archive that holds a session's model labels, if it has any."""

    def rows(query: str) -> list[Object]:
        found = warehouse.db.execute(query, (session_id,))
        return [dict(zip((column[0] for column in found.description), row)) for row in found]

    if not (labels := rows(f"SELECT * {LABELS_OF_SESSION}")):
        return []
    inputs = rows(f"SELECT * FROM label_input WHERE session_id = ?1 AND {UNDER_ID}")
    latest = time.gmtime(max(int(str(label["labelled_at"])) for label in labels) // 1000)
    t = time.strftime("%Y-%m-%dT%H:%M:%SZ", latest)
    return [{"type": "labels", "v": 1, "t": t, "labels": labels, "inputs": inputs}]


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
