"""Turning records into lines and back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, get_args

import msgspec

from agentlog_format._records import Record
from agentlog_format.jsonl import DECODE_ERRORS, LineDecoder, complete_lines

_encode = msgspec.json.Encoder().encode
_TYPES = frozenset(shape.__struct_config__.tag for shape in get_args(Record))


class Problem(NamedTuple):
    """A line of a log that breaks the specification."""

    line: int
    reason: str


class _Envelope(msgspec.Struct):
    type: str
    v: int = 1


class LogReader(LineDecoder[Record]):
    """Decodes a log's lines. Records of a later format are counted in `unknown`, not as damage."""

    # Zero bytes stand for records that were lost, and that `sync` may be able to restore.
    zeros_are_damage = True

    def __init__(self) -> None:
        super().__init__(Record)
        self.unknown = 0
        self.last_reason = ""

    def reject(self, document: bytes, reason: str) -> None:
        with suppress(*DECODE_ERRORS):
            envelope = msgspec.json.decode(document, type=_Envelope)
            if envelope.v > 1 or envelope.type not in _TYPES:
                self.unknown += 1
                return
        self.damaged += 1
        self.last_reason = reason


def encode_record(record: Record) -> bytes:
    """Return a record as one line, newline included."""
    return _encode(record) + b"\n"


def read_log(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Yield the records of a log, skipping lines that are damaged or of an unknown type.

    >>> prompts = [r.content for r in read_log(path) if isinstance(r, UserMsg)]
    """
    reader = LogReader()
    with open(path, "rb") as stream:
        for line, _ in complete_lines(stream):
            yield from reader.decode(line)


def validate_log(path: str | os.PathLike[str]) -> list[Problem]:
    """Return the lines of a log that break the specification; none if it is valid."""
    reader, problems = LogReader(), []
    number = end = 0
    with open(path, "rb") as stream:
        for line, offset in complete_lines(stream):
            number, end, damaged = number + 1, offset, reader.damaged
            reader.decode(line)
            if reader.damaged > damaged:
                problems.append(Problem(number, reader.last_reason))
        stream.seek(end)
        if stream.read(4096).strip():
            problems.append(Problem(number + 1, "unfinished last line"))
    return problems
