"""Keeping the history that a fork copied out of the fork's log, if its origin's log has it.

Adapters only say that a record is a copy, and of which session. The copies that are logged all the
same, because the origin was logged later or on another machine, are left out by the index.
"""

from __future__ import annotations

from datetime import datetime

from agentlog_format import Record, Request, read_log
from agentlog_format.times import to_ms
from agentlog_hooks.capture._log_finder import LogFinder, find_logs
from agentlog_hooks.capture._new_records import ids_in_record
from agentlog_hooks.capture.cursor import peek_cursor
from agentlog_writer.appending.places import Place
from agentlog_writer.home import Home
from agentlog_writer.home.removals import find_removal


class OriginNotLogged(Exception):
    """Raised with `wait_for_origin` if a fork has copied records that its origin's logs lack."""


class CopyFilter:
    """Knows, for one pass over a source, what the logs of its origins hold."""

    def __init__(self, home: Home, finder: LogFinder, *, wait_for_origin: bool) -> None:
        self._home = home
        self._finder, self._wait_for_origin = finder, wait_for_origin
        self._logged: dict[str, dict[str | None, datetime]] = {}

    def without_logged(
        self, records: list[Record], origins: set[str], place: Place
    ) -> list[Record]:
        """Drop what came from a logged, pruned or forgotten session, and update `origins`."""
        origins.update(record.origin for record in records if record.origin)
        for origin in sorted(origins):
            removal = find_removal(self._home, origin)
            if origin not in self._logged:
                self._logged[origin] = self._load(origin, place)
            times = self._logged[origin]
            records = [
                record
                for record in records
                # A copy that names no origin must match in time too, since ids can match by chance.
                if not (record.id in times and (record.origin or times[record.id] == record.t))
                and not (removal and record.origin == origin and removal.bars(to_ms(record.t)))
            ]
        if origins and self._wait_for_origin and any(record.origin for record in records):
            raise OriginNotLogged
        if origins and any(type(record) is Request and not record.origin for record in records):
            # The fork has made its own request, so no more copied records follow.
            origins.clear()
        return records

    def _load(self, origin: str, place: Place) -> dict[str | None, datetime]:
        cursor = peek_cursor(self._home, origin)
        if start := cursor.starts.get(origin):
            place = self._finder.place_of_logs(start, cursor.logs.get(origin, ()))
        records = (r for path in find_logs(place, cursor.log_names(origin)) for r in read_log(path))
        return {key: record.t for record in records for key in ids_in_record(record)}
