"""One pass over a source: its cursor, its adapter, and the records that its logs lack."""

from __future__ import annotations

from collections.abc import Sequence
from io import FileIO
from typing import NamedTuple

import msgspec

from agentlog_format import Event, Record, SessionStart
from agentlog_format.ids import full_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.reading import Batch, Reading, StartOver
from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture._copies import Copies
from agentlog_hooks.capture._cursor import Cursor, cursor_path, decode_cursor
from agentlog_hooks.capture._new_records import Logged, find_logs, localise
from agentlog_hooks.capture._spool import with_spooled
from agentlog_hooks.capture._withheld import note_withheld, without_withheld
from agentlog_hooks.contracts import Source
from agentlog_hooks.health import note_success
from agentlog_hooks.stamps import size_of
from agentlog_writer.locks import FileLock
from agentlog_writer.moves import all_moves, moved_path
from agentlog_writer.places import Place, locate
from agentlog_writer.recorder import Recorder
from agentlog_writer.removals import forget_if_in_folder, is_forgotten
from agentlog_writer.repositories import Repository


class Captured(NamedTuple):
    """What one capture did. `sessions` and `damaged` count the whole source, not only this pass."""

    logs: list[str]
    records: int
    unknown: int
    sessions: int
    damaged: int
    client_version: str | None


class Capturer:
    """Captures sources, reading each repository's config once."""

    def __init__(self) -> None:
        self._moves = all_moves()
        self._places: dict[tuple[str | None, str | None], Place] = {}
        self._repositories: dict[str, Repository | None] = {}
        self._working: set[str | None] = set()

    def place(self, start: SessionStart) -> Place:
        folder, at = start.root or start.cwd, to_ms(start.t)
        key = folder, folder and moved_path(folder, at, self._moves)
        if key not in self._places:
            self._places[key] = Place(folder, at)
        return self._places[key]

    def repository(self, folder: str, at: int) -> Repository | None:
        folder = moved_path(folder, at, self._moves)
        if folder not in self._repositories:
            self._repositories[folder] = locate(folder)[1]
        return self._repositories[folder]

    def capture(
        self,
        source: Source,
        *,
        final: bool = True,
        observed: Sequence[Record] = (),
        wait_for_origin: bool = False,
    ) -> Captured:
        """Append what is new in a source, then `observed`: what only a live hook saw of it."""
        session_id = full_id(source.agent, source.key)
        with FileLock(cursor_path(session_id)) as file:
            # Under the lock, which `forget` takes to clear what an earlier pass kept.
            if is_forgotten(session_id):
                return Captured([], 0, 0, 1, 0, None)
            run = _Pass(self, source, file, wait_for_origin)
            run.read(final)
            run.append_observed(observed)
            captured = run.finish()
        for root in {self.place(start).root for start in run.starts()} - self._working:
            self._working.add(root)
            note_success(root)
        return captured


class _Pass:
    def __init__(self, capturer: Capturer, source: Source, file: FileIO, wait: bool) -> None:
        self._capturer, self._source, self._file = capturer, source, file
        self._copies = Copies(capturer.place, wait_for_origin=wait)
        self._session_id = full_id(source.agent, source.key)
        self._agent = find_agent(source.agent)
        self._saved = file.readall()
        self._cursor = decode_cursor(self._saved)
        self._parser_version = self._agent.store.PARSER_VERSION
        self._from_start = False
        self._sessions: dict[str, tuple[Recorder, Logged]] = {}
        self._grown: dict[str, int] = {}
        self._records = self._unknown = 0

    def read(self, final: bool) -> None:
        cursor = self._cursor
        if cursor.parser_version != self._parser_version or not cursor.logs_are_whole():
            self._start_over()
        elif cursor.fingerprint == self._source.fingerprint:
            return
        try:
            self._read_once(final)
        # The second is an adapter's state in a damaged cursor.
        except (StartOver, msgspec.ValidationError):
            self._start_over()
            self._read_once(final)

    def append_observed(self, observed: Sequence[Record]) -> None:
        if observed and (start := self._cursor.starts.get(self._session_id)):
            self._append(Batch(start, list(observed)))

    def finish(self) -> Captured:
        cursor = self._cursor
        cursor.parser_version = self._parser_version
        cursor.running = {session: calls for session, calls in cursor.running.items() if calls}
        cursor.save(self._file)
        versions = (start.version for start in cursor.starts.values())
        return Captured(
            logs=list(self._grown),
            records=self._records,
            unknown=self._unknown,
            sessions=len(cursor.starts),
            damaged=cursor.damaged,
            client_version=next(versions, None),
        )

    def starts(self) -> list[SessionStart]:
        return list(self._cursor.starts.values())

    def _start_over(self) -> None:
        logs = {
            session: {path: size_of(path) for path in paths}
            for session, paths in self._cursor.logs.items()
        }
        self._cursor, self._from_start = Cursor(logs=logs, logged_until=dict.fromkeys(logs)), True
        self._sessions.clear()

    def _read_once(self, final: bool) -> None:
        cursor = self._cursor
        reading = Reading(self._source, bytes(cursor.state), cursor.starts, final=final)
        for batch in self._agent.adapter.read(reading):
            cursor.starts.setdefault(str(batch.start.session_id), batch.start)
            if batch.records:
                self._append(batch)
        cursor.state = msgspec.Raw(reading.encoded_state())
        cursor.damaged += reading.damaged
        cursor.fingerprint = self._source.fingerprint if final else ""

    def _append(self, batch: Batch) -> None:
        start = batch.start
        place = self._capturer.place(start)
        recorder, logged = self._session(start, place)
        records = with_spooled(self._session_id, self._outside_stopped_repositories(batch))
        localise(records, place, start.cwd)
        records = self._copies.without_logged(records, self._cursor.origins, place)
        if logged.until is None and self._may_be_logged(recorder.session_id, records):
            self._load_logs(recorder, logged, place)
        records = logged.missing(records, place)
        if self._from_start or recorder.session_id in self._cursor.logged_until:
            records = without_withheld(recorder.session_id, records)
        if not records:
            return
        note_withheld(recorder.session_id, records, place.policy.config)
        if self._saved:
            msgspec.structs.replace(self._cursor, parser_version=0).save(self._file)
            self._saved = b""
        if sizes := recorder.write(records):
            self._cursor.logs.setdefault(recorder.session_id, {}).update(sizes)
            self._grown.update(sizes)
            self._records += len(records)
            self._unknown += sum(type(r) is Event and r.kind == "unknown" for r in records)

    def _session(self, start: SessionStart, place: Place) -> tuple[Recorder, Logged]:
        session_id = str(start.session_id)
        if session_id not in self._sessions:
            forget_if_in_folder(session_id, (start.cwd, place.root), to_ms(start.t))
            recorder = Recorder(start, place)
            logged = Logged(self._cursor.running.setdefault(session_id, set()))
            if self._from_start or session_id not in self._cursor.logs:
                self._load_logs(recorder, logged, place)
            self._sessions[session_id] = recorder, logged
        return self._sessions[session_id]

    def _may_be_logged(self, session_id: str, records: list[Record]) -> bool:
        """A live session's new records are later than all that is logged, and cost no reading."""
        if session_id not in self._cursor.logged_until:
            return False
        until = self._cursor.logged_until[session_id]
        return until is None or any(to_ms(record.t) <= until for record in records)

    def _load_logs(self, recorder: Recorder, logged: Logged, place: Place) -> None:
        cursor, session_id = self._cursor, recorder.session_id
        paths = find_logs(place, {recorder.log_name, *cursor.log_names(session_id)})
        logged.load(paths)
        if paths:
            # A fork finds its origin's logs here, even if this pass adds nothing to them.
            cursor.logs[session_id] = {path: size_of(path) for path in paths}
        if cursor.logged_until.get(session_id) is None and (paths or session_id in cursor.logs):
            cursor.logged_until[session_id] = logged.until

    def _outside_stopped_repositories(self, batch: Batch) -> list[Record]:
        """A session can be resumed in, or wander into, a repository that has stopped recording."""
        records, end = batch.records, len(batch.records)
        for index, folder in reversed(batch.moves):
            there = records[index:end] if folder != batch.start.cwd else []
            if there and (visited := self._capturer.repository(folder, to_ms(there[0].t))):
                records[index:end] = [r for r in there if not visited.was_stopped(to_ms(r.t))]
            end = min(index, end)
        return records
