"""What the modules in an agent's folder provide, but for `adapter`: see `reading.Adapter`.

These run in every hook, so they must not import msgspec at load.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from agentlog_format import FileChange
    from agentlog_writer.home.checkouts import Checkout

Phase = Literal["start", "prompt", "tool", "stop", "end"]


class Source(NamedTuple):
    """One conversation as its agent stores it, with any subagents stored along with it."""

    agent: str
    # The agent's id of the session. It names the cursor, so it must outlast a move of the files.
    key: str
    path: str
    # Differs whenever there may be more to read.
    fingerprint: str
    # The files and folders that change when it does.
    watch: tuple[str, ...]


class Trigger(NamedTuple):
    """What a hook's payload says: which conversation to read now."""

    event: str
    # "stop" is the end of a turn; "end" is the client leaving the session. The client must await
    # "prompt", whose hook takes the baseline for shell changes and then detaches by itself.
    phase: Phase
    # A folder of the project that the agent runs in.
    folder: str
    # What `Store.find` takes.
    locator: str
    # The agent's id of the session, if the event is about one.
    session: str | None = None
    reason: str | None = None
    # True if the client waits for this hook, so that the work must go on in the background.
    detach: bool = False
    # True if the payload has changes that the transcript will lack; see `Triggers.changes`.
    has_changes: bool = False
    # Seconds for which the client may go on writing a turn after its "stop" or "end".
    late: float = 0
    # False if the client keeps snapshots of the working tree itself.
    compares_tree: bool = True
    # The id of the shell call that has ended, and for how many ms its command really ran.
    ran: tuple[str, int] | None = None
    # True if a call now waits for the user's approval, in a client that will not give `ran`.
    asks_approval: bool = False
    # Where the agent works now, if that may be a linked worktree of `folder`'s repository.
    cwd: str | None = None


class Installer(Protocol):
    """Registers hooks in a repository. Paths returned are relative to `root`."""

    def install(self, root: str, shared: bool) -> list[str]:
        """Add our hooks, changing nothing if they are there, and return the files they are in."""

    def uninstall(self, root: str) -> list[str]:
        """Remove our hooks and nothing else, and return the files they were in."""

    def installed(self, root: str) -> list[str]:
        """Return the files that hold our hooks."""

    def advice(self, checkout: Checkout, cwd: str) -> list[str]:
        """Return a line for each thing between the user and a full recording from `cwd`."""


class Triggers(Protocol):
    """Understands hook payloads."""

    def parse(self, payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
        """Return what to read, or None if the event is not ours to record."""

    def changes(self, payload: dict[str, Any]) -> list[FileChange]:
        """Return a call's changes. Needed only if `parse` ever sets `has_changes`."""


class Store(Protocol):
    """Finds conversations, without reading them. A `user_home` overrides the environment."""

    # Raising it makes the next sync read every transcript again and append what was missed.
    PARSER_VERSION: int

    def location(self, user_home: Path | None) -> Path:
        """Return the folder where the agent keeps its data."""

    def sources(self, user_home: Path | None) -> Iterator[Source]:
        """Yield every conversation there."""

    def find(self, locator: str) -> list[Source]:
        """Return the conversations that a trigger's locator stands for."""
