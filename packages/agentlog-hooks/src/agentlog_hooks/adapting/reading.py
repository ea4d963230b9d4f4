"""One pass of an adapter over a source: what it is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import IO, Any, NamedTuple, Protocol, TypeVar

import msgspec

from agentlog_format import Event, Record, SessionStart
from agentlog_format.jsonl import checksum_before
from agentlog_hooks.adapting.contracts import Source
from agentlog_writer.home import Home

State = TypeVar("State")

# Adapters yield a batch after about this much transcript, which bounds memory.
BATCH_BYTES = 8 * 1024 * 1024
# What a value raises that is of the wrong type, nested too deeply, or too large for a time.
_DAMAGE = (msgspec.DecodeError, RecursionError, OverflowError)
_MAX_RAW_CHARS = 10_000


class Batch(NamedTuple):
    """Records of one session, in order. Each has a stable `id`; paths are as the agent gave them.

    A call is a `ToolCall` with its output in `result`, followed by a `FileChange` for each file it
    changed. One that was yielded with no `status` is yielded again, whole, once it has one.
    A record that a fork copied has the `id` it has in its `origin`. Set `start.root` only where
    `start.cwd` may not lead to the repository.
    """

    start: SessionStart
    records: list[Record]
    # (index, folder): from that record on, the agent worked in that folder.
    moves: Sequence[tuple[int, str]] = ()


class StartOver(Exception):
    """Raised by an adapter whose state no longer fits the source. Nothing is logged twice."""


class RecordedProject(msgspec.Struct):
    """What the client noted of the repository. It identifies a folder that is gone."""

    origin_url: str | None = None
    commit: str | None = None
    pull_request_urls: list[str] = []


class Reading:
    """A source, and what the last pass left."""

    def __init__(
        self,
        home: Home,
        source: Source,
        saved: bytes,
        starts: dict[str, SessionStart],
        *,
        final: bool,
    ) -> None:
        self.home, self.source = home, source
        # While false, more is about to be written, and a running call may wait for its result.
        self.final = final
        # The `start` of each batch so far, by full session id.
        self.starts = starts
        # Adapters add the number of lines or rows that they could not read.
        self.damaged = 0
        # The first error that was no fault of the source's.
        self.bug: Exception | None = None
        # While logs are being corrected, `Tail` collects here the epoch ms of each line it reads.
        self.line_times: set[int] | None = None
        # Adapters fill in what they come across. None of it is logged.
        self.project = RecordedProject()
        self._saved = saved
        self._state: Any = None

    def state(self, shape: type[State]) -> State:
        """Return the adapter's own state, saved after the pass. It must hold no logged text."""
        self._state = msgspec.json.decode(self._saved or b"{}", type=shape)
        state: State = self._state
        return state

    def is_damage(self, error: Exception) -> bool:
        """Tell whether a line that could not be translated is damaged. If not, note our bug.

        Either way the adapter goes on, so that the rest of the session is logged.
        """
        if isinstance(error, (StartOver, OSError, MemoryError)):
            raise error
        if isinstance(error, _DAMAGE):
            return True
        self.bug = self.bug or error
        return False

    def encoded_state(self) -> bytes:
        return self._saved if self._state is None else msgspec.json.encode(self._state)


class Adapter(Protocol):
    """Translates a conversation into records."""

    # The newest client release that it was tested with.
    TESTED_VERSION: str

    def read(self, reading: Reading) -> Iterator[Batch]:
        """Yield what is new since the state in `reading`, and bring that state up to date."""


class Position(msgspec.Struct, array_like=True):
    """How far a growing file was read, with a checksum that tells if it was replaced."""

    offset: int = 0
    checksum: int = 0
    # Beyond `offset` if lines were left to be read again.
    furthest: int = 0

    def seek(self, stream: IO[bytes]) -> None:
        """Put the stream here, or raise StartOver if the bytes before have changed."""
        if self.offset and checksum_before(stream, self.offset) != self.checksum:
            raise StartOver

    def advance(self, stream: IO[bytes], offset: int) -> None:
        self.offset, self.checksum = offset, checksum_before(stream, offset)
        self.furthest = max(self.furthest, offset)


def unknown_event(
    record_id: str, at: datetime, what: str, kind: object, version: str | None, raw: bytes = b""
) -> Event:
    """Return the record of something that an adapter does not know: a `what` of type `kind`."""
    data = {"what": what, "type": str(kind)[:80], "harnessVersion": version}
    # Dropped rather than cut: half a secret would match no pattern.
    text = raw.decode("utf-8", "replace") if 0 < len(raw) <= _MAX_RAW_CHARS else None
    return Event(t=at, id=record_id, kind="unknown", data=data, raw=text)
