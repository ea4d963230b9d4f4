"""From what an adapter yields to what a session's log still lacks."""

from __future__ import annotations

import os
from collections.abc import Iterable

from agentlog_format import FileChange, Record, ToolCall, ToolResult, read_log
from agentlog_format.ids import change_id
from agentlog_writer.places import Place

_OUTCOME_FIELDS = [name for name in ToolResult.__struct_fields__ if name not in ("t", "id", "call")]
_CHANGE_FIELDS = ("op", "lines_delta", "lines_added", "lines_removed", "diff")


class Logged:
    """The ids that one session has in its logs, and its calls that have no outcome there."""

    def __init__(self, running: set[str]) -> None:
        self.ids: set[str | None] = set()
        self.running = running

    def load(self, place: Place, log_names: Iterable[str]) -> None:
        paths = (os.path.join(folder, name) for name in log_names for folder in place.log_folders())
        finished = set()
        for path in filter(os.path.isfile, paths):
            for record in read_log(path):
                self.ids.add(record.id)
                if isinstance(record, ToolResult):
                    finished.add(record.call)
                elif isinstance(record, ToolCall) and record.id:
                    if record.status is None:
                        self.running.add(record.id)
                    if record.op and record.file:
                        self.ids.add(change_id(record.id, record.file))
        self.running -= finished

    def missing(self, records: Iterable[Record], place: Place) -> list[Record]:
        """Return the records to append, and count them as logged."""
        new: list[Record] = []
        edits: dict[str | None, ToolCall] = {}
        for record in records:
            if isinstance(record, ToolCall) and record.id in self.running:
                if record.status:
                    self.running.remove(record.id)
                    self.ids.add(record.id)
                    new.append(_late_result(record, place))
            elif record.id not in self.ids:
                self.ids.add(record.id)
                if isinstance(record, ToolCall):
                    if record.status is None and record.id:
                        self.running.add(record.id)
                    elif record.file:
                        edits[record.id] = record
                elif isinstance(record, FileChange) and _fold(record, edits.get(record.call)):
                    continue
                new.append(record)
        return new


def localise(records: Iterable[Record], place: Place, cwd: str | None) -> None:
    """Make paths relative to the repository, and give each change the id that follows from that."""
    for record in records:
        if isinstance(record, ToolCall):
            record.file = record.file and place.relative(record.file, cwd)
        elif isinstance(record, FileChange):
            record.file = place.relative(record.file, cwd)
            record.moved_from = record.moved_from and place.relative(record.moved_from, cwd)
            if record.call and not record.id:
                record.id = change_id(record.call, record.file)


def _late_result(call: ToolCall, place: Place) -> ToolResult:
    # The policy needs the call's input to judge its output.
    place.policy.admit(call)
    outcome = {name: getattr(call, name) for name in _OUTCOME_FIELDS}
    return ToolResult(t=call.ended or call.t, id=f"{call.id}:result", call=str(call.id), **outcome)


def _fold(change: FileChange, call: ToolCall | None) -> bool:
    """Put an edit's change in the call's own record, where the simplest readers look for it."""
    if not call or call.op or call.file != change.file or change.via or change.moved_from:
        return False
    for name in _CHANGE_FIELDS:
        setattr(call, name, getattr(change, name))
    return True
