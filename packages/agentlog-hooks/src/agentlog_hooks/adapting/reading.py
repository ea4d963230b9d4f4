"""One pass of an adapter over a source: what it is given, and what it gives back.

A pass reads what the client has written since the last one. Between passes, capture keeps the
adapter's state in the source's cursor file.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from agentlog_format import Record, SessionStart, read_log
from agentlog_format.ids import full_id, short_id
from agentlog_format.layout import list_logs, whole_log_name
from agentlog_hooks.adapting.contracts import Source
from agentlog_writer.appending.places import open_place
from agentlog_writer.home import Home
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.repositories import all_repositories

State = TypeVar("State")

# Adapters yield a batch after about this much transcript, which bounds memory.
BATCH_BYTES = 8 * 1024 * 1024
# Raised on a value that is of the wrong type, nested too deeply, or too large for a time.
_DAMAGE = (msgspec.DecodeError, RecursionError, OverflowError)


class Batch(NamedTuple):
    """Records of one session, in order. Each has a stable `id`; paths are as the agent gave them.

    A call is a `ToolCall` with its output in `result`, followed by a `FileChange` for each file it
    changed. One that was yielded with no `status` is yielded again, whole, once it has one.
    A record that a fork copied has the `id` it has in its `origin`. Set `start.root` only where
    `start.cwd` may not lead to the repository, and `start.remote` and `start.commit` where the
    client recorded them.
    """

    start: SessionStart
    records: list[Record]
    # (index, folder): from that record on, the agent worked in that folder.
    moves: Sequence[tuple[int, str]] = ()


def with_folders(batch: Batch) -> Iterator[tuple[Record, str]]:
    """Yield each record with the folder in which the agent worked at the time."""
    moves = {index: absolute(folder) for index, folder in batch.moves}
    cwd = absolute(batch.start.cwd) if batch.start.cwd else folder_of(batch.start)
    for index, record in enumerate(batch.records):
        cwd = moves.get(index, cwd)
        yield record, cwd


def folder_of(start: SessionStart) -> str:
    return absolute(start.root or start.cwd or ".")


class StartOver(Exception):
    """The saved state no longer fits the source. Capture reads it again from the start."""


class Reading:
    """A source to read, with the state that the last pass saved."""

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
        # The first error that was a bug of ours, and not damage in the source.
        self.bug: Exception | None = None
        # While logs are being corrected, `Tail` collects here the epoch ms of each line it reads.
        self.line_times: set[int] | None = None
        self._saved = saved
        self._state: Any = None

    def state(self, shape: type[State]) -> State:
        """Return the adapter's own state, saved after the pass. It must hold no logged text."""
        self._state = msgspec.json.decode(self._saved or b"{}", type=shape)
        state: State = self._state
        return state

    def known_start(self, native_id: str) -> SessionStart | None:
        """Return the start of a session that has had a batch, by the agent's own id for it."""
        return self.starts.get(full_id(self.source.agent, native_id))

    def new_start(
        self, native_id: str, at: datetime, parent: str | None = None, *, clock_id: bool = False
    ) -> SessionStart:
        """Return a session's start, to which the adapter adds its folder, version and so on.

        `parent` is the agent's own id for the session that started this one. Pass `clock_id` if
        the agent's ids open with a time, so that only their ends tell them apart.
        """
        agent = self.source.agent
        return SessionStart(
            t=at,
            id="start",
            agent=agent,
            session=short_id(native_id, from_end=clock_id or bool(parent)),
            session_id=full_id(agent, native_id),
            parent=full_id(agent, parent) if parent else None,
        )

    def known_folders(self) -> Iterator[str]:
        """Yield the repositories that agentlog knows, for a client that only hashes its folder."""
        return (repository.root for repository in all_repositories(self.home))

    def logged_session(self, short: str, cwd: str | None) -> str | None:
        """Return the full id of this agent's logged session with a short id, if there is one."""
        ending = f"_{self.source.agent}_{short}.jsonl"
        for folder in open_place(self.home, cwd).log_folders():
            for log in list_logs(folder):
                is_named = whole_log_name(log.name).endswith(ending)
                start = next(iter(read_log(log.path)), None) if is_named else None
                if isinstance(start, SessionStart):
                    return start.session_id
        return None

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
