"""Adding a session's commits, pushes and pull requests to its records, as events."""

from __future__ import annotations

import msgspec

from agentlog_format import Event, Record, ToolCall
from agentlog_hooks.adapting.git_output import made_by, may_make_something
from agentlog_hooks.adapting.reading import Batch, with_folders
from agentlog_hooks.adapting.text import checksum


class GitEvents(msgspec.Struct, omit_defaults=True):
    """What one pass over a source must tell the next. It is saved in the cursor."""

    # By the id of a running call: where it began. Its `cd` may have moved the agent by its end.
    folders: dict[str, str] = {}
    # A checksum of each session's id with each of its pull requests. A client repeats its links.
    pull_requests: set[int] = set()

    def added_to(self, batch: Batch) -> Batch:
        """Return a batch with each event after its call. Call it while calls have their output."""
        records: list[Record] = []
        moves: list[tuple[int, str]] = []
        for record, cwd in with_folders(batch):
            if not moves or moves[-1][1] != cwd:
                moves.append((len(records), cwd))
            if not self._is_repeat(record, batch):
                records.append(record)
            if type(record) is ToolCall and may_make_something(record):
                records += (e for e in self._events(record, cwd) if not self._is_repeat(e, batch))
        return Batch(batch.start, records, moves)

    def _events(self, call: ToolCall, cwd: str) -> list[Event]:
        if call.status is None:
            self.folders.setdefault(str(call.id), cwd)
            return []
        # With its call's time, an event is stopped, withheld and pruned together with the call.
        events = []
        for kind, value, data in made_by(call, self.folders.pop(str(call.id), cwd)):
            event_id = f"{call.id}:{kind}:{checksum(value):x}"
            events.append(Event(t=call.t, id=event_id, origin=call.origin, kind=kind, data=data))
        return events

    def _is_repeat(self, record: Record, batch: Batch) -> bool:
        if type(record) is not Event or record.kind != "pull_request":
            return False
        key = checksum(f"{batch.start.session_id} {record.data['url']}")
        is_known = key in self.pull_requests
        self.pull_requests.add(key)
        return is_known
