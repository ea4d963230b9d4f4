"""Applying today's secret rules to what is already stored."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from agentlog_format.jsonl import in_batches
from agentlog_query.model.words import spaced
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.derived import text_index
from agentlog_query.sqlite.derived.passages import add_passages, remove_passages
from agentlog_query.sqlite.index import rewriting
from agentlog_query.sqlite.index.indexer import TRANSACTION_BYTES, Indexer
from agentlog_query.sqlite.index.log_reading import LogFileRow, lines_of
from agentlog_query.sqlite.index.untyped_output import withhold_from_lines, withhold_from_rows
from agentlog_query.sqlite.label_file import changing_labels
from agentlog_query.sqlite.sql_parts import in_repository
from agentlog_query.sqlite.stored_rows import load_rows
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home.config import load_config
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.privacy.secrets import Redactor

_TEXT_COLUMNS = (
    ("session", "id", "title"),
    # Before the calls: until it is updated, a call's text is read from its input.
    ("part", "session_id", "text"),
    ("tool_call", "session_id", "input_json"),
    ("file_change", "session_id", "diff"),
    ("echoed_change", "session_id", "diff"),
    ("event", "session_id", "data_json"),
)
_IN_SCOPE = f"""
    ?1 ISNULL OR repo_root = ?1 OR session_id IN (
        SELECT id FROM session s WHERE repo_root = ?1 OR {in_repository("?1")})
"""


class Redacted(NamedTuple):
    sessions: int
    lines: int
    # The logs in repositories that changed; git may still hold their old content.
    repository_logs: int


def redact_stored(warehouse: Database, redactor: Redactor, root: str | None) -> Redacted:
    """Redact the logs, copies and rows of one project's sessions, or of all."""
    logs = list(load_rows(warehouse.db, LogFileRow, _IN_SCOPE, root))
    files = [list(rewriting.files_of(warehouse.home, [log])) for log in logs]
    # Twice: a secret recognised by its context in one log may have none in an earlier log.
    for _ in range(2):
        counts = [max((_dirty_lines(redactor, p) for p in paths), default=0) for paths in files]
        if not any(counts):
            break
    dirty = [log for log, count in zip(logs, counts) if count]
    sessions = {log.session_id for log in dirty}
    corrected = {log.session_id for log in logs} & rewriting.corrected_sessions(warehouse)
    sessions |= {s for s in corrected if rewriting.OutdatedRecords(warehouse, s).are_stored()}
    without_log = {log.session_id for log, paths in zip(logs, files) if not paths}
    # Listed first: a run that is killed may have redacted a log but not its copy or rows.
    warehouse.add_to_list(states.REDACTING, sessions | without_log)
    finish_redaction(warehouse, redactor)
    return Redacted(len(sessions), sum(counts), sum(bool(log.repo_root) for log in dirty))


def finish_redaction(warehouse: Database, redactor: Redactor | None = None) -> None:
    """Redact the sessions that are listed for it, and leave them for `refresh` to index."""
    redactor = redactor or make_redactor(warehouse.home, load_config(warehouse.home))
    indexer = Indexer(warehouse)
    with indexer.transaction():
        sessions = set(warehouse.listed(states.REDACTING))
        without_log = {s for s in sessions if not any(rewriting.session_files(warehouse, s))}
        # One read-only repository must not keep the secret in every other place.
        waiting = {each for each in sessions if not _redact_files(warehouse, each, redactor)}
        warehouse.set_list(states.REDACTING, waiting)
        if waiting and waiting == sessions:
            return
        _redact_labels(warehouse, redactor)
        if without_log:
            _redact_rows(warehouse.db, redactor, without_log)
        rewriting.reindex_later(warehouse, indexer, sessions - without_log - waiting)


def _redact_files(warehouse: Database, session_id: str, redactor: Redactor) -> bool:
    """Stop at the first that cannot be changed: an original would undo its copy's redaction."""
    try:
        rewriting.OutdatedRecords(warehouse, session_id).erase()
        for path in rewriting.session_files(warehouse, session_id):
            redact_file(path, redactor)
    except (OSError, LockTimeoutError):
        return False
    return True


def redact_file(path: Path, redactor: Redactor) -> None:
    """Redact a file of log lines."""
    rewriting.rewrite_log(path, partial(redacted_lines, redactor))


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    whole = (line if line.endswith(b"\n") else line + b"\n" for line in lines)
    return in_batches(whole, TRANSACTION_BYTES, len)


def redacted_lines(redactor: Redactor, lines: Iterable[bytes]) -> Iterator[bytes]:
    for batch in _batches(withhold_from_lines(lines)):
        yield from redactor.redact_lines(batch)


def _dirty_lines(redactor: Redactor, path: Path) -> int:
    stored, to_redact = tee(line for batch in _batches(lines_of(path)) for line in batch)
    return sum(old != new for old, new in zip(stored, redacted_lines(redactor, to_redact)))


def _redact_labels(warehouse: Database, redactor: Redactor) -> None:
    """A model's summary can quote what it was shown."""
    with changing_labels(warehouse) as execute:
        values = warehouse.db.execute("SELECT DISTINCT value FROM label WHERE labeller != 'rules'")
        for (old,) in values.fetchall():
            if old and (new := redactor.redact(old)) != old:
                execute("UPDATE label SET value = ? WHERE value = ?", (new, old))


def _redact_rows(db: sqlite3.Connection, redactor: Redactor, session_ids: set[str]) -> None:
    """Where a log has vanished, the rows are all there is, and are changed in place."""
    db.create_function("redacted", 1, lambda text: text and redactor.redact(text))
    db.create_function("spaced", 1, spaced)
    ids = [(session_id,) for session_id in session_ids]
    for session_id in session_ids:
        remove_passages(db, session_id)
        withhold_from_rows(db, session_id)
    for table, key, column in _TEXT_COLUMNS:
        db.executemany(f"UPDATE {table} SET {column} = redacted({column}) WHERE {key} = ?", ids)
    db.executemany("UPDATE part SET spaced_text = spaced(text) WHERE session_id = ?", ids)
    text_index.rebuild(db)
    add_passages(db, session_ids)
