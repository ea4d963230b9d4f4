"""Selecting the records to append: neither a session's logs hold them, nor a fork's origin's.

Adapters only say that a record is a copy, and of which session. The copies that are logged all the
same, because the origin was logged later or on another machine, are left out by the index.

The times at which config left records out are kept, so that reading again never fills them in.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import chain

from agentlog_format import (
    Event,
    FileChange,
    Record,
    Request,
    Title,
    ToolCall,
    ToolResult,
    read_log,
)
from agentlog_format.ids import change_id
from agentlog_format.times import to_ms
from agentlog_hooks.capture._log_finder import LogFinder, find_logs
from agentlog_hooks.capture.cursor import peek_cursor
from agentlog_writer.appending.places import Place
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, load_state, write_state
from agentlog_writer.home.removals import find_removal
from agentlog_writer.privacy.config import Config
from agentlog_writer.privacy.policy import GIT_EVENTS

OUTCOME_FIELDS = [
    name
    for name in ToolResult.__struct_fields__
    if name not in ("t", "id", "revision", "after", "call")
]
CHANGE_FIELDS = ("op", "lines_delta", "lines_added", "lines_removed", "diff")

# A message that is switched off leaves an empty record, whose id does this job. These leave none.
_SWITCHES: dict[type, str] = {
    ToolCall: "log_tool_calls",
    ToolResult: "log_tool_calls",
    FileChange: "log_tool_calls",
    Title: "log_user_messages",
}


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


class LoggedIds:
    """The ids that one session has in its logs, and its calls that have no outcome there."""

    def __init__(self, running: set[str]) -> None:
        self.ids: set[str | None] = set()
        self.running = running
        # The time of the latest record that was loaded, in epoch ms.
        self.until: int | None = None

    def load(self, paths: Iterable[str]) -> None:
        finished, latest = set(), 0
        for record in chain.from_iterable(map(read_log, paths)):
            self.ids.update(ids_in_record(record))
            latest = max(latest, to_ms(record.t))
            if isinstance(record, ToolResult):
                finished.add(record.call)
            elif isinstance(record, ToolCall) and record.id and record.status is None:
                self.running.add(record.id)
        self.running -= finished
        self.until = latest

    def missing(self, records: Iterable[Record], place: Place) -> list[Record]:
        """Return the records to append, and count them as logged."""
        new: list[Record] = []
        edits: dict[str | None, ToolCall] = {}
        ids, running = self.ids, self.running
        for record in records:
            key = record.id
            if type(record) is ToolCall:
                if key in running:
                    if record.status:
                        running.remove(key)
                        ids.add(key)
                        new.append(_late_result(record, place))
                    continue
                if key not in ids:
                    if record.status is None and key:
                        running.add(key)
                    elif record.file:
                        edits[key] = record
            if key not in ids:
                ids.add(key)
                if not (type(record) is FileChange and fold_change(record, edits.get(record.call))):
                    new.append(record)
        return new


def ids_in_record(record: Record) -> tuple[str | None, ...]:
    """Return a record's id, and the id of any change that was folded into it."""
    if type(record) is ToolCall and record.id and record.op and record.file:
        return record.id, change_id(record.id, record.file)
    return (record.id,)


def _late_result(call: ToolCall, place: Place) -> ToolResult:
    # The policy needs the call's input to judge its output.
    place.policy.admit(call)
    outcome = {name: getattr(call, name) for name in OUTCOME_FIELDS}
    return ToolResult(t=call.ended or call.t, id=f"{call.id}:result", call=str(call.id), **outcome)


def fold_change(change: FileChange, call: ToolCall | None) -> bool:
    """Put an edit's change in the call's own record, where the simplest readers look for it."""
    if not call or call.op or call.file != change.file or change.via or change.moved_from:
        return False
    if change.fingerprints:
        return False  # A call's record has no field for them.
    for name in CHANGE_FIELDS:
        setattr(call, name, getattr(change, name))
    return True


def note_withheld(home: Home, session_id: str, records: list[Record], config: Config) -> None:
    """Widen, for each switch that is off, the span of time in which it withheld something."""
    for switch in {switch for switch in _SWITCHES.values() if not getattr(config, switch)}:
        if times := [to_ms(r.t) for r in records if _switch_of(r) == switch]:
            spans = _spans(home, session_id)
            times += spans.get(switch, ())
            write_state(home.withheld.of(session_id), {**spans, switch: [min(times), max(times)]})


def without_withheld(home: Home, session_id: str, records: list[Record]) -> list[Record]:
    spans = _spans(home, session_id)

    def was_withheld(record: Record) -> bool:
        span = spans.get(_switch_of(record))
        return bool(span and span[0] <= to_ms(record.t) <= span[1])

    return [record for record in records if not was_withheld(record)] if spans else records


def _switch_of(record: Record) -> str:
    is_from_call = type(record) is Event and record.kind in GIT_EVENTS
    return _SWITCHES.get(ToolCall if is_from_call else type(record), "")


def _spans(home: Home, session_id: str) -> dict[str, tuple[int, int]]:
    path = home.withheld.of(session_id)
    with suppress(DamagedStateError):
        spans = load_state(path, dict[str, tuple[int, int]])
        if spans is None or (spans and spans.keys() <= set(_SWITCHES.values())):
            return spans or {}
    # The file is damaged, so anything up to its last change may have been withheld.
    return dict.fromkeys(_SWITCHES.values(), (0, path.stat().st_mtime_ns // 1_000_000))
