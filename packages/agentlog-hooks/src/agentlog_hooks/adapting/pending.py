"""Tool calls that wait for their result, which a later line or a later pass brings.

A call joins the batch when it is made. If its result comes in the same batch, the adapter completes
that record. If not, the call is logged as running, and when the result comes it is read from the
transcript again and yielded a second time, complete. Capture then logs only the result.

While the client is still writing, an adapter can avoid that second record: it saves a `Checkpoint`
before a call, and if the call still runs when the pass ends, goes back and leaves it to the next.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from agentlog_format import ToolCall
from agentlog_hooks.adapting.builder import RecordBuilder

Note = TypeVar("Note")


class PendingCalls(Generic[Note]):
    """One session's calls that have no result yet.

    `notes` is part of the adapter's saved state, which must hold no text. It has, by call id, what
    `read_again` needs to build the call once more: as a rule, the offset of its line.
    """

    def __init__(
        self,
        out: RecordBuilder,
        notes: dict[str, Note],
        read_again: Callable[[str, Note], ToolCall],
    ) -> None:
        self._out, self.notes, self._read_again = out, notes, read_again
        self._calls: dict[str, ToolCall] = {}
        # The ids of the pending calls that the current batch holds.
        self.in_batch: set[str] = set()

    def add(self, call: ToolCall, note: Note, *, log: bool = True) -> None:
        """Start waiting for a call's result. Without `log`, the call joins no batch yet."""
        self.notes[str(call.id)], self._calls[str(call.id)] = note, call
        if log:
            self._out.records.append(call)
            self.in_batch.add(str(call.id))

    def get(self, call_id: str) -> ToolCall:
        """Return a pending call, which stays pending."""
        if call_id not in self._calls:
            self._calls[call_id] = self._read_again(call_id, self.notes[call_id])
        return self._calls[call_id]

    def take(self, call_id: str) -> ToolCall | None:
        """Return a call for the adapter to complete, now in the batch; None if none is pending."""
        if call_id not in self.notes:
            return None
        call = self.get(call_id)
        if call_id not in self.in_batch:
            self._out.records.append(call)
        self.discard(call_id)
        return call

    def discard(self, call_id: str) -> None:
        """Stop waiting for a call."""
        del self.notes[call_id], self._calls[call_id]
        self.in_batch.discard(call_id)

    def end_batch(self) -> None:
        """Call this with each flush. Capture edits the records in place, so none can be reused."""
        self._calls.clear()
        self.in_batch.clear()


class Checkpoint:
    """A session's records and saved state as they were before the line at `offset`."""

    def __init__(self, offset: int, out: RecordBuilder, state: msgspec.Struct) -> None:
        self.offset, self._out, self._state = offset, out, state
        self._record_count, self._encoded = len(out.records), msgspec.json.encode(state)

    def restore(self) -> None:
        """Undo all that was translated since. Only a flush may follow in this pass."""
        del self._out.records[self._record_count :]
        earlier = msgspec.json.decode(self._encoded, type=type(self._state))
        for name in earlier.__struct_fields__:
            setattr(self._state, name, getattr(earlier, name))
