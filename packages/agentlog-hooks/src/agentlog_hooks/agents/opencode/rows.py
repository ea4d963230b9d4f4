"""Sessions and message headers, in one form for every generation of OpenCode's storage."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from agentlog_format.times import FIRST_MS, LAST_MS


class StoredSession(NamedTuple):
    """Times are epoch milliseconds."""

    id: str
    parent: str | None
    project: str | None
    directory: str | None
    # From the top of the working tree to `directory`.
    subfolder: str | None
    title: str | None
    version: str | None
    agent: str | None
    # The JSON text of its permission rules.
    permission: str | None
    forked_from: str | None
    created: int
    updated: int

    @property
    def top(self) -> str | None:
        """The top of its working tree. Outside git, `subfolder` leads from the disk's root."""
        if not (self.directory and self.subfolder) or self.project == "global":
            return self.directory
        return self.directory[: -len(self.subfolder) - 1] or self.directory


class MessageHeader(NamedTuple):
    """Where a message is stored. Only 2.x has its `type` outside its content."""

    id: str
    created: int
    type: str | None
    backend: StorageBackend


class StorageBackend(Protocol):
    """The 1.x or the 2.x tables of one database, or the JSON files."""

    def sessions(self) -> list[StoredSession]: ...

    def session(self, session_id: str) -> StoredSession | None: ...

    def children(self, session_id: str) -> list[StoredSession]: ...

    def sessions_with_message(
        self, session: StoredSession, created: int
    ) -> Iterable[StoredSession]:
        """Return the sessions of the same project that have a message from that millisecond."""

    def revision(self, session: StoredSession) -> object:
        """Return a value that differs once the session's messages have changed."""

    def files(self, session: StoredSession) -> tuple[str, ...]:
        """Return the paths that change when the session does."""

    def headers(self, session_id: str) -> list[MessageHeader]:
        """Return a session's messages, in order."""

    def content(self, session_id: str, message_id: str) -> tuple[bytes, list[bytes]] | None:
        """Return the JSON of a message and of its parts, or None if it was just deleted."""


def checked_session(*values: object) -> StoredSession | None:
    """Return a session, with None for each value of the wrong type. Return None if it has no id."""
    session_id, *texts = (text if isinstance(text, str) else None for text in values[:-2])
    # Its messages have times of their own, and the earliest will date it.
    times = list(filter(None, map(checked_time, values[-2:]))) or [FIRST_MS]
    return StoredSession._make((session_id, *texts, times[0], times[-1])) if session_id else None


def checked_time(value: object) -> int | None:
    return int(value) if isinstance(value, (int, float)) and FIRST_MS <= value <= LAST_MS else None


def dated_headers(
    rows: Iterable[tuple[str, object, str | None]], backend: StorageBackend
) -> list[MessageHeader]:
    """Return a header for each (id, time, type). One with a damaged time takes its neighbour's."""
    listed = [(name, checked_time(created), kind) for name, created, kind in rows]
    last = next((created for _, created, _ in listed if created), None)
    headers = []
    for name, created, kind in listed:
        if last := created or last:
            headers.append(MessageHeader(name, last, kind, backend))
    return headers


def find_session(backends: Iterable[StorageBackend], session_id: str) -> StoredSession | None:
    return next(iter(merged(filter(None, (s.session(session_id) for s in backends)))), None)


def with_descendants(backends: list[StorageBackend], root: StoredSession) -> list[StoredSession]:
    """Return a session and its subagents' at any depth, parents first."""
    family = [root]
    for member in family:
        children = merged(child for backend in backends for child in backend.children(member.id))
        family += sorted((c for c in children if c.id != root.id), key=lambda c: c.created)
    return family


def merged(sessions: Iterable[StoredSession]) -> list[StoredSession]:
    """Return each session once, as last updated. Upgrades copy them from backend to backend."""
    newest: dict[str, StoredSession] = {}
    for session in sorted(sessions, key=lambda session: session.updated):
        # The upgrade to 2.x drops the permission rules.
        earlier = newest.get(session.id, session)
        newest[session.id] = session._replace(permission=session.permission or earlier.permission)
    return list(newest.values())
