"""One pass over a source: its adapter reads on from the cursor, and new records are appended."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from io import FileIO
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from agentlog_format import Event, FileChange, Record, SessionStart, ToolCall, read_log
from agentlog_format.ids import change_id, full_id
from agentlog_format.layout import log_name, whole_log_name
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.reading import Batch, Reading, StartOver
from agentlog_hooks.adapting.stamps import size_of
from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture._git_events import with_git_events
from agentlog_hooks.capture._log_finder import LogFinder, corrected_header, find_logs, read_header
from agentlog_hooks.capture._new_records import (
    CopyFilter,
    LoggedIds,
    note_withheld,
    without_withheld,
)
from agentlog_hooks.capture.cursor import Cursor, decode_cursor
from agentlog_hooks.capture.health import describe_error
from agentlog_hooks.capture.spool import with_spooled
from agentlog_writer.appending.places import Place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import Home
from agentlog_writer.home.removals import forget_if_in_folder

if TYPE_CHECKING:
    from agentlog_hooks.capture._corrections import Corrector
    from agentlog_hooks.capture._restriction_filter import RestrictionFilter
    from agentlog_hooks.capture.other_home import OtherHome
    from agentlog_writer.appending.headers import ThisMachine


class _Mode(Enum):
    """How a pass reads its source. All but CONTINUE read it from the start."""

    CONTINUE = auto()
    # The cursor no longer fits the source or the logs. Records that are logged are skipped.
    REREAD = auto()
    # The cursor knows of no logs. If some turn up after all, the pass starts over to correct them.
    FIRST = auto()
    # Another version of the parser wrote the logs. Records that differ now are corrected.
    CORRECT = auto()


class _SessionLog(NamedTuple):
    """One session of the source, and its logs."""

    recorder: Recorder
    logged: LoggedIds
    place: Place
    corrector: Corrector | None
    # Paths are relative to this. It differs from `place` once the session's worktree is removed.
    checkout: Place

    def make_paths_relative(self, records: list[Record], cwd: str | None) -> None:
        """Also give each change the id that follows from its path in the repository."""

        def relative(call: str | None, file: str) -> str:
            path = self.checkout.relative(file, cwd)
            return self.corrector.logged_path(call, path) if self.corrector else path

        for record in records:
            if type(record) is ToolCall:
                record.file = record.file and relative(record.id, record.file)
            elif type(record) is FileChange:
                record.file = relative(record.call, record.file)
                record.moved_from = record.moved_from and relative(record.call, record.moved_from)
                if record.call and not record.id:
                    record.id = change_id(record.call, record.file)


class SourcePass:
    """The caller holds the lock on `cursor_file` for as long as the pass lasts."""

    def __init__(
        self,
        home: Home,
        source: Source,
        cursor_file: FileIO,
        finder: LogFinder,
        copies: CopyFilter,
        restrictions: RestrictionFilter | None,
        ran_on: ThisMachine | OtherHome,
    ) -> None:
        self._ran_on = ran_on
        self._home, self._source, self._cursor_file = home, source, cursor_file
        self._finder, self._copies, self._restrictions = finder, copies, restrictions
        self._source_id = full_id(source.agent, source.key)
        self._agent = find_agent(source.agent)
        self._parser_version = self._agent.store.PARSER_VERSION
        saved = cursor_file.readall()
        self._cursor, self._has_saved_cursor = decode_cursor(saved), bool(saved)
        self._mode = _Mode.CONTINUE
        self._sessions: dict[str, _SessionLog] = {}
        # By session id: the names of the logs that were found without the cursor's help.
        self._unlisted: dict[str, set[str]] = {}
        # While logs are being corrected: the times, in epoch ms, at which the source has anything.
        self._source_times: set[int] = set()
        # The new size of each log that has grown, by path.
        self.written_logs: dict[str, int] = {}
        self.written_records = self.unknown_records = 0

    def run(self, observed: Sequence[Record], *, final: bool, retry_after_bug: bool) -> Cursor:
        """Append what is new in the source, then `observed`. Save the cursor and return it."""
        if self._cursor.bug and retry_after_bug:
            self._cursor.parser_version = self._cursor.logs_version = 0
        self._read(final)
        cursor = self._cursor
        if observed and (start := cursor.starts.get(self._source_id)):
            self._append(Batch(start, list(observed)))
        cursor.parser_version = self._parser_version
        cursor.running = {session: calls for session, calls in cursor.running.items() if calls}
        cursor.save(self._cursor_file)
        return cursor

    def _read(self, final: bool) -> None:
        """Unless `final`, the adapter may hold records back."""
        cursor, version = self._cursor, self._parser_version
        are_logs_intact = cursor.logs_are_intact()
        if are_logs_intact and not self._source.is_new(cursor, version):
            return
        if not (are_logs_intact and cursor.parser_version == cursor.logs_version == version):
            self._start_over()
        try:
            self._read_once(final)
        # ValidationError means that the adapter's saved state is corrupt.
        except (StartOver, msgspec.ValidationError):
            self._start_over()
            self._read_once(final)
        if self._may_correct:
            self._finish_correcting()

    @property
    def _may_correct(self) -> bool:
        return self._mode in (_Mode.FIRST, _Mode.CORRECT)

    def _start_over(self) -> None:
        logs = {
            session: {path: size_of(path) for path in paths}
            for session, paths in self._cursor.logs.items()
        }
        version = self._cursor.logs_version
        self._cursor = Cursor(logs_version=version, logs=logs, logged_until=dict.fromkeys(logs))
        self._sessions.clear()
        if version == self._parser_version:
            self._mode = _Mode.REREAD
        else:
            self._mode = _Mode.CORRECT if logs else _Mode.FIRST

    def _read_once(self, final: bool) -> None:
        cursor, is_correcting = self._cursor, self._mode is _Mode.CORRECT
        # A record that is held back must not be mistaken for one that the adapter no longer gives.
        final = final or is_correcting
        reading = Reading(self._home, self._source, bytes(cursor.state), cursor.starts, final=final)
        if is_correcting:
            reading.line_times = self._source_times
        for batch in self._agent.adapter.read(reading):
            cursor.starts.setdefault(str(batch.start.session_id), batch.start)
            if batch.records or self._may_correct:
                self._append(batch)
        cursor.state = msgspec.Raw(reading.encoded_state())
        cursor.damaged += reading.damaged
        if reading.bug and not cursor.bug:
            cursor.bug = f"a line is not logged yet: {describe_error(reading.bug)}"
        cursor.fingerprint = self._source.fingerprint if final else ""

    def _append(self, batch: Batch) -> None:
        recorder, logged, place, corrector, _ = session = self._session(batch.start)
        session_id, batch = recorder.session_id, with_git_events(batch, self._cursor.call_folders)
        given_ids = [record.id for record in batch.records] if corrector else []
        records = self._prepare(batch, session)
        own = self._copies.without_logged(records, self._cursor.origins, place)
        if corrector:
            copied = {record.id for record in records} - {record.id for record in own}
            corrector.keep(record_id for record_id in given_ids if record_id not in copied)
            self._source_times.update(to_ms(record.t) for record in records)
        elif logged.until is None and self._may_be_logged(session_id, own):
            self._load_logs(recorder, logged, place)
        records = logged.missing(own, place)
        if self._mode is not _Mode.CONTINUE or session_id in self._cursor.logged_until:
            records = without_withheld(self._home, session_id, records)
        unlogged = corrector.unlogged(records) if corrector else records
        note_withheld(self._home, session_id, unlogged, place.policy.config)
        self._write(recorder, corrector.corrections(records) if corrector else records)

    def _prepare(self, batch: Batch, session: _SessionLog) -> list[Record]:
        """Return the records that may be logged, with their changes judged and relative paths."""
        cwd, place = batch.start.cwd, session.place
        place.policy.withhold_fetched_output(batch.records, self._cursor.secret_processes)
        records = self._restrictions.allowed_records(batch) if self._restrictions else batch.records
        if any(isinstance(record, FileChange) for record in records):
            from agentlog_hooks.worktree.reports import judge_reports

            paths = self._cursor.logs.get(session.recorder.session_id, ())
            logs = map(read_log, filter(size_of, paths))
            records = judge_reports(records, place, cwd, lambda: chain.from_iterable(logs))
        records = with_spooled(self._home, self._source_id, records)
        session.make_paths_relative(records, cwd)
        return records

    def _write(self, recorder: Recorder, records: list[Record]) -> None:
        if not records:
            return
        if self._has_saved_cursor:
            # If this pass is killed, the logs are ahead of that cursor, so it must not be used.
            msgspec.structs.replace(self._cursor, parser_version=0).save(self._cursor_file)
            self._has_saved_cursor = False
        if sizes := recorder.write(records):
            self._cursor.logs.setdefault(recorder.session_id, {}).update(sizes)
            self.written_logs.update(sizes)
            self.written_records += len(records)
            self.unknown_records += sum(type(r) is Event and r.kind == "unknown" for r in records)

    def _session(self, start: SessionStart) -> _SessionLog:
        session_id, cursor, finder = str(start.session_id), self._cursor, self._finder
        if session_id in self._sessions:
            return self._sessions[session_id]
        place = finder.place_of_logs(start, cursor.logs.get(session_id, ()))
        forget_if_in_folder(self._home, session_id, (start.cwd, place.root), to_ms(start.t))
        # A corrected header may give another name. The session goes on in the log that it has.
        names, new_name = (
            cursor.log_names(session_id),
            log_name(start.t, start.agent, start.session),
        )
        if not names and self._may_correct:
            names = self._unlisted[session_id] = finder.other_names(place, new_name, session_id)
        if self._mode is not _Mode.CONTINUE or session_id not in cursor.logs:
            self._complete_header(start, find_logs(place, names or [new_name]))
        recorder, corrector = Recorder(self._home, start, place), None
        recorder.log_name = whole_log_name(min(names, default=new_name))
        logged = LoggedIds(cursor.running.setdefault(session_id, set()))
        if self._may_correct:
            paths = self._find_logs(recorder, place)
            # A fork's copy of a subagent has the same log name as the original.
            if any(h and h.session_id != session_id for h in map(read_header, paths)):
                self._load_logs(recorder, logged, place)
            elif paths and self._mode is _Mode.FIRST:
                raise StartOver  # The cursor was lost, and knows of these logs only now.
            elif paths:
                from agentlog_hooks.capture._corrections import Corrector

                corrector = Corrector(
                    paths, place.policy, self._source_times, keeps_times=self._agent.guesses_times
                )
                self._write(recorder, corrector.header_corrections(start))
        elif self._mode is _Mode.REREAD or session_id not in cursor.logs:
            self._load_logs(recorder, logged, place)
        session = _SessionLog(recorder, logged, place, corrector, finder.place(start))
        self._sessions[session_id] = session
        return session

    def _complete_header(self, start: SessionStart, logs: list[str]) -> None:
        """Add who ran a session, and where. What its logs say of that is never changed."""
        if logged := corrected_header(logs, str(start.session_id)):
            start.user, start.user_name = logged.user, logged.user_name
            start.machine, start.root_commit = logged.machine, logged.root_commit
            start.commit = start.commit or logged.commit
        self._ran_on.complete(start)
        self._cursor.starts[str(start.session_id)] = start

    def _finish_correcting(self) -> None:
        cursor, last_ms = self._cursor, max(self._source_times, default=0)
        cursor.logs_version = self._parser_version
        for session_id, (recorder, _, _, corrector, _) in self._sessions.items():
            if corrector:
                # After a bug, a record that the adapter did not give may still be right.
                if not cursor.bug:
                    self._write(recorder, corrector.withdrawals())
                if corrector.is_ahead_of(last_ms):
                    cursor.logs_version = 0
                cursor.logged_until[session_id] = None
        self._sessions.clear()
        self._mode = _Mode.CONTINUE

    def _may_be_logged(self, session_id: str, records: list[Record]) -> bool:
        """A live session's new records are later than all logged ones, so no log need be read."""
        if session_id not in self._cursor.logged_until:
            return False
        until = self._cursor.logged_until[session_id]
        return until is None or any(to_ms(record.t) <= until for record in records)

    def _find_logs(self, recorder: Recorder, place: Place) -> list[str]:
        cursor, session_id = self._cursor, recorder.session_id
        names = {*cursor.log_names(session_id), *self._unlisted.get(session_id, ())}
        if paths := find_logs(place, {recorder.log_name, *names}):
            # A fork finds its origin's logs here, even if this pass adds nothing to them.
            cursor.logs[session_id] = {path: size_of(path) for path in paths}
        return paths

    def _load_logs(self, recorder: Recorder, logged: LoggedIds, place: Place) -> None:
        cursor, session_id = self._cursor, recorder.session_id
        logged.load(paths := self._find_logs(recorder, place))
        if cursor.logged_until.get(session_id) is None and (paths or session_id in cursor.logs):
            cursor.logged_until[session_id] = logged.until
