"""Passing the lines of a received log through this machine's privacy policy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from agentlog_format import (
    Event,
    HarnessMsg,
    LogReader,
    Record,
    SessionStart,
    encode_record,
)
from agentlog_format.jsonl import MAX_DEPTH, LineDecoder, within_depth
from agentlog_format.times import to_ms
from agentlog_query.model.entries import with_full_id
from agentlog_writer.appending.validation import json_fields, own_fields
from agentlog_writer.home.removals import Removal
from agentlog_writer.privacy.policy import Policy

_BATCH_BYTES = 1 << 20
# A header's fields are ids, names and paths, which every list of sessions holds.
_MAX_HEADER_BYTES = 64 * 1024


def is_usable_header(header: SessionStart) -> bool:
    ids = f"{header.agent}{header.session}{header.session_id}"
    return ids.isprintable() and len(encode_record(header)) <= _MAX_HEADER_BYTES


class LineCleaner:
    """Cleans the lines of one session. Like `append_record`, it keeps other tools' own fields."""

    def __init__(self, policy: Policy, header: SessionStart, removal: Removal | None) -> None:
        self._policy, self._header, self._removal = policy, header, removal
        self._reader, self._objects = LogReader(), LineDecoder[dict[str, Any]](dict)
        self._typed_command: str | None = None
        # How many records lost text, or were left out, because of the config.
        self.withheld = 0

    @property
    def damaged(self) -> int:
        return self._reader.damaged

    def batches(self, lines: Iterable[bytes]) -> Iterator[list[bytes]]:
        """Yield what may be stored of the lines, about a megabyte at a time."""
        admitted: list[object] = []
        size = 0
        for line in lines:
            admitted += self._admit(line)
            size += len(line)
            if size > _BATCH_BYTES:
                yield self._policy.encode(admitted)
                admitted, size = [], 0
        yield self._policy.encode(admitted)

    def _admit(self, line: bytes) -> Iterator[object]:
        unknown = self._reader.unknown
        records = self._reader.decode(line)
        if self._reader.unknown > unknown and not records:
            yield from filter(self._is_unknown_allowed, self._fields(line))
        for record in records:
            as_given = encode_record(record)
            if not (allowed := self._allowed(record)):
                continue
            self.withheld += type(record) is not SessionStart and encode_record(record) != as_given
            given = self._fields(line) if as_given != line and len(records) == 1 else None
            own = own_fields(given[0], self._policy.config) if given else None
            yield json_fields(allowed) | own if own else allowed

    def _allowed(self, record: Record) -> Record | None:
        """Return the record as it may be stored, if at all."""
        if isinstance(record, SessionStart):
            header = self._header
            if with_full_id(record).session_id != header.session_id or not is_usable_header(record):
                return None
            return replace(record, user=record.user or header.user)
        if self._removal and self._removal.bars(to_ms(record.t)):
            return None
        if isinstance(record, HarnessMsg):
            # The policy judges shell output by its command, which a log has in the record before.
            if record.kind == "output":
                record.command_line = record.command_line or self._typed_command
            elif record.kind == "command":
                self._typed_command = record.content[1:] if record.content[:1] == "!" else None
        if self._policy.admit(record):
            return record
        self.withheld += 1
        return None

    def _fields(self, line: bytes) -> list[dict[str, Any]]:
        return [within_depth(fields, MAX_DEPTH + 1) for fields in self._objects.decode(line)]

    def _is_unknown_allowed(self, fields: dict[str, Any]) -> bool:
        """Text of an unknown kind may quote anything, and its time cannot be checked."""
        stand_in = Event(t=self._header.t, kind="unknown", raw="text")
        self._policy.admit(stand_in)
        is_allowed = bool(stand_in.raw) and not self._removal
        self.withheld += not is_allowed
        return is_allowed
