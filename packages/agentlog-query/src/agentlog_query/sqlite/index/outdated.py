"""Erasing what corrections have replaced, which may be text that should never have been logged."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from msgspec.structs import replace

from agentlog_format import LogReader, Record, Withdrawal, encode_record, read_log
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.sqlite.index.log_reading import LogFileRow
from agentlog_query.sqlite.index.rewriting import files_of, lines_of, rewrite_log
from agentlog_query.sqlite.log_folders import COUNTED
from agentlog_writer.home import Home


def corrected_sessions(warehouse: Database) -> list[str]:
    query = "SELECT DISTINCT session_id FROM log_file WHERE corrections > 0 ORDER BY 1"
    return [session_id for (session_id,) in warehouse.db.execute(query)]


class OutdatedRecords:
    """The earlier versions of one session's corrected records, or only of those withdrawn."""

    def __init__(
        self, home: Home, indexer: Indexer, session_id: str, *, withdrawn_only: bool = False
    ) -> None:
        logs = [log for log in indexer.logs_of(session_id) if log.role == COUNTED]
        self._paths = list(files_of(home, logs))
        self._latest = {
            record_id: record
            for record_id, record in _latest_corrections(home, logs).items()
            if type(record) is Withdrawal or not withdrawn_only
        }

    def are_stored(self) -> bool:
        lines = chain.from_iterable(map(lines_of, self._paths if self._latest else ()))
        return any(line != self._updated(line) for line in lines)

    def erase(self) -> None:
        """Overwrite each with the latest version. It keeps its line, and so its place."""
        for path in self._paths if self._latest else ():
            rewrite_log(path, partial(map, self._updated))

    def _updated(self, line: bytes) -> bytes:
        records = LogReader().decode(line)
        updated = list(self._latest_versions(records))
        return line if updated == records else b"".join(map(encode_record, updated))

    def _latest_versions(self, records: list[Record]) -> Iterator[Record]:
        for record in records:
            latest = self._latest.get(record.id, record)
            yield replace(latest, revision=record.revision, after=record.after)


def _latest_corrections(home: Home, logs: list[LogFileRow]) -> dict[str | None, Record]:
    paths = (home.path / log.path for log in logs if log.corrections)
    records = chain.from_iterable(read_log(path) for path in paths if path.exists())
    latest: dict[str | None, Record] = {}
    for record in records:
        known = latest.get(record.id)
        if record.id and record.revision > (known.revision if known else 0):
            latest[record.id] = record
    return latest
