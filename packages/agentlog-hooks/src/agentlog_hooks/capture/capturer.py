"""One pass over a source: its cursor, its adapter, and the records that its logs lack."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from io import FileIO
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from agentlog_format import Event, FileChange, Record, SessionStart, read_log
from agentlog_format.ids import full_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.reading import Batch, Reading, StartOver
from agentlog_hooks.adapting.stamps import size_of
from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture._log_finder import LogFinder, find_logs, read_header
from agentlog_hooks.capture._new_records import Logged, localise
from agentlog_hooks.capture._withheld import note_withheld, without_withheld
from agentlog_hooks.capture.copies import Copies
from agentlog_hooks.capture.cursor import Cursor, decode_cursor
from agentlog_hooks.capture.health import describe_error, note_error, note_success
from agentlog_hooks.capture.spool import with_spooled
from agentlog_writer.appending.places import Place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.removals import forget_if_in_folder, is_forgotten
from agentlog_writer.home.restrictions import load_restrictions

if TYPE_CHECKING:
    from agentlog_hooks.capture._corrections import Corrector
    from agentlog_hooks.capture._restricted import RestrictionFilter


class Captured(NamedTuple):
    """What one capture did. `sessions` and `damaged` count the whole source, not only this pass."""

    logs: list[str]
    records: int
    unknown: int
    sessions: int
    damaged: int
    client_version: str | None
    # Where the adapter failed on a line, which is not logged yet.
    bug: str | None = None


class Capturer:
    """Captures sources, reading each repository's config once."""

    def __init__(self, home: Home | None = None, *, retry_after_bugs: bool = False) -> None:
        self._home = home = home or default_home()
        self.retry_after_bugs = retry_after_bugs
        self.finder = LogFinder(home)
        self._working: set[str | None] = set()

    def look_ahead(self, sources: Sequence[Source]) -> None:
        """Let each of these sources tell whether the others' folder is a stopped repository's."""
        if self._restriction_filter:
            self._restriction_filter.look_ahead(sources)

    def admitted(self, batch: Batch) -> list[Record]:
        """Return what stops and other repositories' stricter configs leave of a batch."""
        return (
            self._restriction_filter.admitted(batch) if self._restriction_filter else batch.records
        )

    @cached_property
    def _restriction_filter(self) -> RestrictionFilter | None:
        if not (restrictions := load_restrictions(self._home)):
            return None
        from agentlog_hooks.capture._restricted import RestrictionFilter

        return RestrictionFilter(self._home, restrictions)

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
        self.look_ahead([source])
        with FileLock(self._home.cursors.of(session_id)) as file:
            # Under the lock, which `forget` takes to clear what an earlier pass kept.
            if is_forgotten(self._home, session_id):
                return Captured([], 0, 0, 1, 0, None)
            run = _Pass(self._home, self, source, file, wait_for_origin)
            run.read(final)
            run.append_observed(observed)
            captured = run.finish()
        for root in {self.finder.place(start).root for start in run.starts()}:
            if captured.bug:
                note_error(self._home, root, source.agent, captured.bug)
            elif root not in self._working:
                note_success(self._home, root)
            self._working.add(root)
        return captured


class _Session(NamedTuple):
    recorder: Recorder
    logged: Logged
    place: Place
    corrector: Corrector | None
    # Paths are relative to this. It differs from `place` once the session's worktree is removed.
    checkout: Place

    def relative(self, call: str | None, file: str, cwd: str | None) -> str:
        path = self.checkout.relative(file, cwd)
        return self.corrector.logged_path(call, path) if self.corrector else path


class _Pass:
    def __init__(
        self, home: Home, capturer: Capturer, source: Source, file: FileIO, wait: bool
    ) -> None:
        self._home = home
        self._capturer, self._source, self._file = capturer, source, file
        self._copies = Copies(home, capturer.finder, wait_for_origin=wait)
        self._session_id = full_id(source.agent, source.key)
        self._agent = find_agent(source.agent)
        self._saved = file.readall()
        self._cursor = decode_cursor(self._saved)
        self._parser_version = self._agent.store.PARSER_VERSION
        self._from_start = self._expects_logs = False
        self._sessions: dict[str, _Session] = {}
        self._grown: dict[str, int] = {}
        self._records = self._unknown = 0
        # While logs are being corrected: the times, in epoch ms, at which the source has anything.
        self._source_times: set[int] = set()

    def read(self, final: bool) -> None:
        cursor = self._cursor
        is_unchanged = cursor.fingerprint == self._source.fingerprint
        if cursor.bug and self._capturer.retry_after_bugs:
            cursor.parser_version = cursor.logs_version = 0
        if cursor.parser_version != self._parser_version or not cursor.logs_are_whole():
            self._start_over()
        elif is_unchanged:
            return
        elif self._corrects_logs:
            self._start_over()
        try:
            self._read_once(final)
        # ValidationError means that the saved state is corrupt.
        except (StartOver, msgspec.ValidationError):
            self._start_over()
            self._read_once(final)
        if self._corrects_logs:
            self._finish_correcting()

    @property
    def _corrects_logs(self) -> bool:
        return self._cursor.logs_version != self._parser_version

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
            bug=cursor.bug,
        )

    def starts(self) -> list[SessionStart]:
        return list(self._cursor.starts.values())

    def _start_over(self) -> None:
        logs = {
            session: {path: size_of(path) for path in paths}
            for session, paths in self._cursor.logs.items()
        }
        version = self._cursor.logs_version
        self._cursor = Cursor(logs_version=version, logs=logs, logged_until=dict.fromkeys(logs))
        self._from_start = True
        self._sessions.clear()

    def _read_once(self, final: bool) -> None:
        cursor = self._cursor
        self._expects_logs = self._corrects_logs and bool(cursor.logs)
        # A record that is held back must not pass for one that the adapter no longer gives.
        final = final or self._expects_logs
        reading = Reading(self._home, self._source, bytes(cursor.state), cursor.starts, final=final)
        if self._expects_logs:
            reading.line_times = self._source_times
        for batch in self._agent.adapter.read(reading):
            cursor.starts.setdefault(str(batch.start.session_id), batch.start)
            if batch.records or self._corrects_logs:
                self._append(batch)
        cursor.state = msgspec.Raw(reading.encoded_state())
        cursor.damaged += reading.damaged
        if reading.bug and not cursor.bug:
            cursor.bug = f"a line is not logged yet: {describe_error(reading.bug)}"
        cursor.fingerprint = self._source.fingerprint if final else ""

    def _append(self, batch: Batch) -> None:
        start = batch.start
        session = self._session(start)
        recorder, logged, place, corrector, _ = session
        given = [record.id for record in batch.records] if corrector else []
        logs = map(read_log, filter(size_of, self._cursor.logs.get(recorder.session_id, ())))
        place.policy.withhold_fetched_output(batch.records, self._cursor.secret_processes)
        records = self._capturer.admitted(batch)
        if any(isinstance(record, FileChange) for record in records):
            from agentlog_hooks.worktree.reports import judge_reports

            records = judge_reports(records, place, start.cwd, lambda: chain.from_iterable(logs))
        records = with_spooled(self._home, self._session_id, records)
        localise(records, lambda call, file: session.relative(call, file, start.cwd))
        own = self._copies.without_logged(records, self._cursor.origins, place)
        if corrector:
            copied = {record.id for record in records} - {record.id for record in own}
            corrector.keep(record_id for record_id in given if record_id not in copied)
            self._source_times.update(to_ms(record.t) for record in records)
        elif logged.until is None and self._may_be_logged(recorder.session_id, own):
            self._load_logs(recorder, logged, place)
        records = logged.missing(own, place)
        if self._from_start or recorder.session_id in self._cursor.logged_until:
            records = without_withheld(self._home, recorder.session_id, records)
        if corrector:
            note_withheld(
                self._home, recorder.session_id, corrector.unlogged(records), place.policy.config
            )
            records = corrector.corrections(records)
        else:
            note_withheld(self._home, recorder.session_id, records, place.policy.config)
        self._write(recorder, records)

    def _write(self, recorder: Recorder, records: list[Record]) -> None:
        if not records:
            return
        if self._saved:
            msgspec.structs.replace(self._cursor, parser_version=0).save(self._file)
            self._saved = b""
        if sizes := recorder.write(records):
            self._cursor.logs.setdefault(recorder.session_id, {}).update(sizes)
            self._grown.update(sizes)
            self._records += len(records)
            self._unknown += sum(type(r) is Event and r.kind == "unknown" for r in records)

    def _session(self, start: SessionStart) -> _Session:
        session_id = str(start.session_id)
        if session_id not in self._sessions:
            finder = self._capturer.finder
            place = finder.place_of_logs(start, self._cursor.logs.get(session_id, ()))
            forget_if_in_folder(self._home, session_id, (start.cwd, place.root), to_ms(start.t))
            recorder, corrector = Recorder(self._home, start, place), None
            # A corrected header may give another name. The session goes on in the log that it has.
            names = self._cursor.log_names(session_id)
            if not names and self._corrects_logs:
                names = finder.other_names(place, recorder.log_name, session_id)
            recorder.log_name = min(names, default=recorder.log_name)
            logged = Logged(self._cursor.running.setdefault(session_id, set()))
            if self._from_start and self._corrects_logs:
                paths = self._find_logs(recorder, place)
                # A fork's copy of a subagent has the same log name as the original.
                if any(h and h.session_id != session_id for h in map(read_header, paths)):
                    self._load_logs(recorder, logged, place)
                elif paths:
                    if not self._expects_logs:
                        raise StartOver  # The cursor was lost, and knows of these logs only now.
                    from agentlog_hooks.capture._corrections import Corrector

                    corrector = Corrector(paths, place.policy, self._source_times)
                    self._write(recorder, corrector.header_corrections(start))
            elif self._from_start or session_id not in self._cursor.logs:
                self._load_logs(recorder, logged, place)
            self._sessions[session_id] = _Session(
                recorder, logged, place, corrector, finder.place(start)
            )
        return self._sessions[session_id]

    def _finish_correcting(self) -> None:
        cursor, last_ms = self._cursor, max(self._source_times, default=0)
        cursor.logs_version = self._parser_version
        for session_id, (recorder, _, _, corrector, _) in self._sessions.items():
            if corrector:
                # What a bug kept the adapter from giving is not thereby wrong.
                if not cursor.bug:
                    self._write(recorder, corrector.withdrawals())
                if corrector.is_ahead_of(last_ms):
                    cursor.logs_version = 0
                cursor.logged_until[session_id] = None
        self._sessions.clear()
        self._from_start = False

    def _may_be_logged(self, session_id: str, records: list[Record]) -> bool:
        """A live session's new records are later than all that is logged, and cost no reading."""
        if session_id not in self._cursor.logged_until:
            return False
        until = self._cursor.logged_until[session_id]
        return until is None or any(to_ms(record.t) <= until for record in records)

    def _find_logs(self, recorder: Recorder, place: Place) -> list[str]:
        cursor, session_id = self._cursor, recorder.session_id
        if paths := find_logs(place, {recorder.log_name, *cursor.log_names(session_id)}):
            # A fork finds its origin's logs here, even if this pass adds nothing to them.
            cursor.logs[session_id] = {path: size_of(path) for path in paths}
        return paths

    def _load_logs(self, recorder: Recorder, logged: Logged, place: Place) -> None:
        cursor, session_id = self._cursor, recorder.session_id
        logged.load(paths := self._find_logs(recorder, place))
        if cursor.logged_until.get(session_id) is None and (paths or session_id in cursor.logs):
            cursor.logged_until[session_id] = logged.until
