"""Selecting, from what an adapter yields, the records that a session's logs still lack."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain

from agentlog_format import FileChange, Record, ToolCall, ToolResult, read_log
from agentlog_format.ids import change_id
from agentlog_format.times import to_ms
from agentlog_writer.appending.places import Place

OUTCOME_FIELDS = [
    name
    for name in ToolResult.__struct_fields__
    if name not in ("t", "id", "revision", "after", "call")
]
CHANGE_FIELDS = ("op", "lines_delta", "lines_added", "lines_removed", "diff")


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


def make_paths_relative(
    records: Iterable[Record], relative: Callable[[str | None, str], str]
) -> None:
    """Make paths relative to the repository, and give each change the id that follows from that.

    `relative` takes the id of the call, and a path as the agent gave it.
    """
    for record in records:
        if type(record) is ToolCall:
            record.file = record.file and relative(record.id, record.file)
        elif type(record) is FileChange:
            record.file = relative(record.call, record.file)
            record.moved_from = record.moved_from and relative(record.call, record.moved_from)
            if record.call and not record.id:
                record.id = change_id(record.call, record.file)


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
