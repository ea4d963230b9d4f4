"""Applying today's secret rules to what is already stored."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from agentlog_query.model.words import spaced
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.indexer import TRANSACTION_BYTES, Indexer
from agentlog_query.sqlite.index.log_reading import LogFileRow
from agentlog_query.sqlite.index.outdated import OutdatedRecords, corrected_sessions
from agentlog_query.sqlite.index.rewriting import (
    files_of,
    lines_of,
    reindex_later,
    rewrite_log,
)
from agentlog_query.sqlite.index.untyped_output import withhold_from_lines, withhold_from_rows
from agentlog_query.sqlite.label_file import changing_labels
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.privacy.secrets import Redactor

_TEXT_COLUMNS = (
    ("session", "id", "title"),
    ("part", "session_id", "text"),
    ("tool_call", "session_id", "input_json"),
    ("file_change", "session_id", "diff"),
    ("echoed_change", "session_id", "diff"),
    ("event", "session_id", "data_json"),
)


class Redacted(NamedTuple):
    sessions: int
    lines: int
    # The logs in repositories that changed; git may still hold their old content.
    repository_logs: int


def redact_stored(warehouse: Database, redactor: Redactor, root: str | None) -> Redacted:
    """Redact the logs, copies and rows of one repository's sessions, or of all."""
    logs = _logs_in_scope(warehouse, root)
    # Twice: a secret that one log gives away by its context may stand bare in an earlier one.
    for _ in range(2):
        counts = [
            max((_dirty_lines(redactor, p) for p in files_of(warehouse.home, [log])), default=0)
            for log in logs
        ]
        if not any(counts):
            break
    dirty = [log for log, count in zip(logs, counts) if count]
    sessions = {log.session_id for log in dirty}
    indexer = Indexer(warehouse)
    corrected = {log.session_id for log in logs}.intersection(corrected_sessions(warehouse))
    sessions |= {
        session
        for session in corrected
        if OutdatedRecords(warehouse.home, indexer, session).are_stored()
    }
    without_log = {log.session_id for log in logs if not any(files_of(warehouse.home, [log]))}
    # Listed first: a run that is killed leaves a log, its copy and its rows at odds.
    warehouse.add_to_list(states.REDACTING, sessions | without_log)
    finish_redaction(warehouse, redactor)
    return Redacted(len(sessions), sum(counts), sum(bool(log.repo_root) for log in dirty))


def finish_redaction(warehouse: Database, redactor: Redactor | None = None) -> None:
    """Redact the sessions that are listed for it, and leave them for `refresh` to index."""
    indexer, redactor = (
        Indexer(warehouse),
        redactor or make_redactor(warehouse.home, load_config(warehouse.home)),
    )
    with indexer.transaction():
        sessions = set(warehouse.listed(states.REDACTING))
        files = {
            session: list(files_of(warehouse.home, indexer.logs_of(session)))
            for session in sessions
        }
        # One read-only repository must not keep the secret in every other place.
        waiting = {
            session
            for session in sessions
            if not _redact_files(warehouse.home, indexer, session, redactor)
        }
        warehouse.set_state(states.REDACTING, json.dumps(sorted(waiting)) if waiting else None)
        if waiting and waiting == sessions:
            return
        _redact_labels(warehouse, redactor)
        if without_log := {session for session in sessions if not files[session]}:
            _redact_rows(warehouse, redactor, without_log)
        reindex_later(warehouse, indexer, sessions - without_log - waiting)


def _redact_files(home: Home, indexer: Indexer, session_id: str, redactor: Redactor) -> bool:
    """Stop at the first that cannot be changed: an original would undo its copy's redaction."""
    try:
        OutdatedRecords(home, indexer, session_id).erase()
        for path in files_of(home, indexer.logs_of(session_id)):
            redact_file(path, redactor)
    except (OSError, LockTimeoutError):
        return False
    return True


def redact_file(path: Path, redactor: Redactor) -> None:
    """Redact a file of log lines."""
    rewrite_log(path, partial(_redacted, redactor))


def _logs_in_scope(warehouse: Database, root: str | None) -> list[LogFileRow]:
    rows = warehouse.db.execute(
        "SELECT path, session_id, repo_root FROM log_file WHERE ?1 ISNULL OR repo_root = ?1"
        " OR session_id IN (SELECT id FROM session WHERE repo_root = ?1)",
        (root,),
    )
    return [LogFileRow(*row) for row in rows]


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line if line.endswith(b"\n") else line + b"\n")
        size += len(line)
        if size > TRANSACTION_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _redacted(redactor: Redactor, lines: Iterable[bytes]) -> Iterator[bytes]:
    for batch in _batches(withhold_from_lines(lines)):
        yield from redactor.redact_lines(batch)


def _dirty_lines(redactor: Redactor, path: Path) -> int:
    stored, to_redact = tee(line for batch in _batches(lines_of(path)) for line in batch)
    return sum(old != new for old, new in zip(stored, _redacted(redactor, to_redact)))


def _redact_labels(warehouse: Database, redactor: Redactor) -> None:
    """A model's summary can quote what it was shown."""
    with changing_labels(warehouse) as execute:
        values = warehouse.db.execute("SELECT DISTINCT value FROM label WHERE labeller != 'rules'")
        for (old,) in values.fetchall():
            if old and (new := redactor.redact(old)) != old:
                execute("UPDATE label SET value = ? WHERE value = ?", (new, old))


def _redact_rows(warehouse: Database, redactor: Redactor, session_ids: set[str]) -> None:
    """Where a log has vanished, the rows are all there is, and are changed in place."""
    warehouse.db.create_function("redacted", 1, lambda text: text and redactor.redact(text))
    warehouse.db.create_function("spaced", 1, spaced)
    ids = [(session_id,) for session_id in session_ids]
    db = warehouse.db
    for session_id in session_ids:
        withhold_from_rows(db, session_id)
    for table, key, column in _TEXT_COLUMNS:
        db.executemany(f"UPDATE {table} SET {column} = redacted({column}) WHERE {key} = ?", ids)
    db.executemany("UPDATE part SET spaced_text = spaced(text) WHERE session_id = ?", ids)
    db.execute("INSERT INTO part_fts (part_fts) VALUES ('rebuild')")
