"""Reading a JSON Lines transcript from where the last pass stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Generic, TypeVar

import msgspec

from agentlog_format.jsonl import LineDecoder, checksum_before, complete_lines
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.reading import BATCH_BYTES, Batch, Reading, StartOver
from agentlog_hooks.adapting.wire import Timestamped, decode_or_none

T = TypeVar("T")

# Yields each line of a stream that stands at an offset, with the offset after that line.
Splitter = Callable[[IO[bytes], int], Iterator[tuple[bytes, int]]]

_BUFFER_BYTES = 1 << 18


class Position(msgspec.Struct, array_like=True):
    """How far a growing file was read, with a checksum that tells if it was replaced."""

    offset: int = 0
    checksum: int = 0
    # Beyond `offset` if lines were left to be read again.
    furthest: int = 0

    def advance(self, stream: IO[bytes], offset: int) -> None:
        self.offset, self.checksum = offset, checksum_before(stream, offset)
        self.furthest = max(self.furthest, offset)


def open_plain(path: str) -> IO[bytes]:
    return open(path, "rb", buffering=_BUFFER_BYTES)


class Tail(Generic[T]):
    """The lines of one file that are new since `position`."""

    def __init__(
        self,
        reading: Reading,
        path: str,
        position: Position,
        decoder: LineDecoder[T],
        opener: Callable[[str], IO[bytes]] = open_plain,
        split: Splitter = complete_lines,
    ) -> None:
        self._reading, self._path, self._open, self._split = reading, path, opener, split
        self._position, self.decoder = position, decoder
        # The line that is being translated, and where it begins.
        self.text, self.offset = b"", position.offset

    def __iter__(self) -> Iterator[list[T]]:
        """Yield what each finished line holds, then move `position` past them all.

        A line holds one value as a rule: none if it is damaged, several if a newline was lost.
        Raises `StartOver` if the file was replaced.
        """
        position, decoder, times = self._position, self.decoder, self._reading.line_times
        with self._open(self._path) as stream:
            if position.offset and checksum_before(stream, position.offset) != position.checksum:
                raise StartOver
            for text, end in self._split(stream, position.offset):
                if times is not None and (line := decode_or_none(text, Timestamped)):
                    times.update([to_ms(line.timestamp)] if line.timestamp else [])
                self.text = text
                yield decoder.decode(text)
                self.offset = end
                if end <= position.furthest:
                    decoder.damaged = 0  # The pass that rewound has counted it.
            position.advance(stream, self.offset)
        self._reading.damaged += decoder.damaged
        decoder.damaged = 0

    def read(
        self,
        translate: Callable[[T], None],
        flush: Callable[[], Iterable[Batch]],
        has_running_calls: Callable[[], object] = lambda: False,
    ) -> Iterator[Batch]:
        """Translate each new line. One on which `translate` fails costs only itself.

        After every `BATCH_BYTES`, or up to twice that while calls wait for their results, this
        yields what `flush` returns. The last flush is left to the caller.
        """
        batch_began = self.offset
        for lines in self:
            for line in lines:
                try:
                    translate(line)
                except Exception as error:
                    self.decoder.damaged += self._reading.is_damage(error)
            size = self.offset - batch_began
            if size > BATCH_BYTES and (size > 2 * BATCH_BYTES or not has_running_calls()):
                batch_began = self.offset
                yield from flush()

    def rewind(self, offset: int) -> None:
        """After reading, leave the lines from `offset` on to the next pass."""
        with self._open(self._path) as stream:
            self._position.advance(stream, offset)

    def lines_at(self, offset: int) -> list[T]:
        """Decode an earlier line again. Any damage in it was counted the first time."""
        damaged = self.decoder.damaged
        with self._open(self._path) as stream:
            stream.seek(offset)
            lines = self.decoder.decode(next(self._split(stream, offset), (b"", 0))[0])
        self.decoder.damaged = damaged
        return lines
