"""Changes that only a hook's payload holds, kept until their call turns up in the transcript."""

from __future__ import annotations

from collections import defaultdict

from agentlog_format import Event, FileChange, Record, ToolCall, read_log
from agentlog_writer.appending.places import Place
from agentlog_writer.home import Home
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.removals import is_forgotten


def spool(home: Home, session_id: str, changes: list[Record], place: Place) -> None:
    if lines := place.policy.lines(changes):
        path = home.spool.of(session_id)
        # Under the lock, so that `forget` either erases these lines or comes before this check.
        with folder_lock(path.parent):
            if not is_forgotten(home, session_id):
                append_locked(path, b"".join(lines))


def with_spooled(home: Home, session_id: str, records: list[Record]) -> list[Record]:
    """Replace the changes that an adapter found for a call by those that its hook saw."""
    path = home.spool.of(session_id)
    if not path.exists():
        return records
    spooled: defaultdict[str | None, list[Record]] = defaultdict(list)
    for change in read_log(path):
        if call := _call_of(change):
            spooled[call].append(change)
    merged: list[Record] = []
    for record in records:
        if _call_of(record) not in spooled:
            merged.append(record)
        if isinstance(record, ToolCall) and record.status:
            for change in spooled.get(record.id, ()):
                change.t = record.ended or record.t
                merged.append(change)
    return merged


def _call_of(record: Record) -> str | None:
    """Return the call whose changes a record describes."""
    if isinstance(record, Event) and record.kind.startswith("changes-"):
        return record.data.get("toolCallId")
    return record.call if isinstance(record, FileChange) else None
