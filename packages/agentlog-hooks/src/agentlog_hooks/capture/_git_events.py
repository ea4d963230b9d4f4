"""Adding a session's commits, pushes and pull requests to its records, as events."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_format import Event, Record, ToolCall
from agentlog_hooks.adapting.git_output import made_by, may_make_something
from agentlog_hooks.adapting.reading import Batch, with_folders
from agentlog_hooks.adapting.text import checksum


def with_git_events(batch: Batch, call_folders: dict[str, str]) -> Batch:
    """Return a batch with each event after its call. Call it while calls have their output.

    `call_folders` keeps, from pass to pass, where each running call began. By its end, its own
    `cd` may have moved the agent.
    """
    records: list[Record] = []
    moves: list[tuple[int, str]] = []
    for record, cwd in with_folders(batch):
        if not moves or moves[-1][1] != cwd:
            moves.append((len(records), cwd))
        records.append(record)
        if type(record) is ToolCall and may_make_something(record):
            if record.status is None:
                call_folders.setdefault(str(record.id), cwd)
            else:
                records += _events(record, call_folders.pop(str(record.id), cwd))
    return Batch(batch.start, records, moves)


def _events(call: ToolCall, cwd: str) -> Iterator[Event]:
    """With its call's time, an event is stopped, withheld and pruned together with the call."""
    for kind, value, data in made_by(call, cwd):
        event_id = f"{call.id}:{kind}:{checksum(value):x}"
        yield Event(t=call.t, id=event_id, origin=call.origin, kind=kind, data=data)
