"""Reading JSON Lines that other programs are writing, or have damaged."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import IO, Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

# Transcripts have lines of over 50 MB. A longer line than this is skipped and counted as damaged.
MAX_LINE_BYTES = 128 * 1024 * 1024
# Real tool inputs nest under 20 deep. Python's own encoders and walks give up at a few hundred.
MAX_DEPTH = 100
TOO_DEEP = "(nested too deeply)"
DECODE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)

_CONTAINERS = frozenset((dict, list))
_NEWLINE = ord("\n")
_OVERSIZED = b"(line too long)\n"
# An object that is not a value inside another must be a record appended to a torn line.
_RECORD_START = re.compile(r'(?<![:,\[\\ ])\{\s*"')
# A power cut leaves these where data never reached the disk.
_ZEROS = bytes(8)
_MAX_SALVAGE_ATTEMPTS = 64
_CHECKED_BYTES = 256


def complete_lines(stream: IO[bytes], offset: int = 0) -> Iterator[tuple[bytes, int]]:
    """Yield each finished line, with the offset after it. The stream must be at `offset`."""
    while line := stream.readline(MAX_LINE_BYTES):
        offset += len(line)
        if line[-1] != _NEWLINE:
            if len(line) == MAX_LINE_BYTES:
                while not line.endswith(b"\n"):
                    if not (line := stream.readline(1 << 20)):
                        return
                    offset += len(line)
                line = _OVERSIZED
            # A power cut can leave zeros in place of a file's end, and no writer will finish those.
            elif line[-1] and not _is_whole(line):
                return
        yield line, offset


def in_batches(items: Iterable[T], limit: int, size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield items in lists, each of which ends with the item that takes its size past `limit`."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) > limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def checksum_before(stream: IO[bytes], offset: int) -> int:
    """Return a checksum of the bytes just before `offset`: it changes if the file is replaced."""
    length = min(offset, _CHECKED_BYTES)
    stream.seek(offset - length)
    return zlib.crc32(stream.read(length))


def within_depth(value: T, levels: int = MAX_DEPTH) -> T:
    """Return a JSON value, in which whatever lay over `levels` deep is now a placeholder."""
    containers: list[Any] = [value]
    if type(value) is dict and _CONTAINERS.isdisjoint(map(type, containers[0].values())):
        return value
    while containers and (levels := levels - 1):
        # By identity, since a caller's own value can hold itself.
        inner = {
            id(item): item
            for container in containers
            for item in (container.values() if type(container) is dict else container)
            if type(item) in _CONTAINERS
        }
        containers = list(inner.values())
    for container in containers:
        for key in container if type(container) is dict else range(len(container)):
            if type(container[key]) in _CONTAINERS:
                container[key] = TOO_DEEP
    return value


def _is_whole(line: bytes) -> bool:
    """Tell a last line whose newline an editor dropped from one that is still being written."""
    try:
        msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except DECODE_ERRORS:
        return False
    return line.rstrip().endswith(b"}")


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


class LineDecoder(Generic[T]):
    """Decodes lines into `shape`, recovers what it can of a bad one, and counts what is lost."""

    # Whether a line counts as damaged if it has zero bytes next to intact values.
    zeros_are_damage = False

    def __init__(self, shape: Any) -> None:
        self._decode = _decoder(shape).decode
        self.damaged = 0

    def decode(self, line: bytes) -> list[T]:
        """Return the values on a line: usually one, and none if it is blank or beyond repair."""
        try:
            return [self._decode(line)]
        except DECODE_ERRORS:
            values, before = [], self.damaged
            for document in self._salvage(line):
                try:
                    values.append(self._decode(document))
                except DECODE_ERRORS as error:
                    self.reject(document, str(error))
            # However many of its parts were lost, it is one line.
            self.damaged = min(self.damaged, before + 1)
            return values

    def reject(self, document: bytes, reason: str) -> None:
        """Note a line, or part of one, that is lost."""
        self.damaged += 1

    def _salvage(self, line: bytes) -> Iterator[bytes]:
        text = line.decode("utf-8", "replace").strip("\ufeff\0 \t\r\n")
        parse = json.JSONDecoder(strict=False, parse_constant=lambda name: None).raw_decode
        position, lost = 0, _ZEROS in line and (self.zeros_are_damage or not text)
        for start in islice(_RECORD_START.finditer(text), _MAX_SALVAGE_ATTEMPTS):
            if start.start() < position:
                continue
            try:
                value, end = parse(text, start.start())
                # "replace" drops lone surrogates, which msgspec and SQLite both refuse.
                document = json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")
            except (ValueError, RecursionError):
                continue
            lost = lost or bool(text[position : start.start()].strip("\0\r"))
            position = end
            yield document
        if lost or position < len(text):
            self.reject(b"", "not valid JSON")
