"""Sessions and message headers, in one form for every generation of OpenCode's storage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from agentlog_format.times import FIRST_MS, LAST_MS


class StoredSession(NamedTuple):
    """The fields are named after the database's columns. Times are epoch milliseconds."""

    id: str
    parent_id: str | None
    project_id: str | None
    directory: str | None
    # From the top of the working tree to `directory`.
    path: str | None
    title: str | None
    version: str | None
    agent: str | None
    # The JSON text of its permission rules.
    permission: str | None
    fork_session_id: str | None
    time_created: int
    time_updated: int

    @property
    def top(self) -> str | None:
        """The top of its working tree. Outside git, `path` leads from the disk's root."""
        if not (self.directory and self.path) or self.project_id == "global":
            return self.directory
        return self.directory[: -len(self.path) - 1] or self.directory


class SessionStamp(NamedTuple):
    """How to tell that one backend's copy of a session has changed."""

    session: StoredSession
    # Differs once the session's messages have changed.
    revision: object
    # The paths that change when the session does.
    files: tuple[str, ...]


class MessageHeader(NamedTuple):
    """Where a message is stored. Only 2.x has its `type` outside its content."""

    id: str
    created: int
    type: str | None
    backend: StorageBackend


class StorageBackend(Protocol):
    """The 1.x or the 2.x tables of one database, or the JSON files."""

    def sessions(self, **wanted: str) -> list[StoredSession]:
        """Return all sessions, or those with the wanted `id` or `parent_id`."""

    def sessions_with_message(self, session: StoredSession, created: int) -> list[StoredSession]:
        """Return the sessions of the same project that have a message from that millisecond."""

    def stamp(self, session: StoredSession) -> SessionStamp: ...

    def headers(self, session_id: str) -> list[MessageHeader]:
        """Return a session's messages, in order."""

    def content(self, session_id: str, message_id: str) -> tuple[bytes, list[bytes]] | None:
        """Return the JSON of a message and of its parts, or None if it was just deleted."""


def checked_session(row: Mapping[str, object]) -> StoredSession | None:
    """Return a session, with None for each value of the wrong type. Return None if it has no id."""
    values = list(map(row.get, StoredSession._fields))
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


def find_session(backends: list[StorageBackend], session_id: str) -> StoredSession | None:
    return next(iter(_merged_sessions(backends, id=session_id)), None)


def with_descendants(backends: list[StorageBackend], root: StoredSession) -> list[StoredSession]:
    """Return a session and its subagents' at any depth, parents first."""
    family = [root]
    for member in family:
        children = _merged_sessions(backends, parent_id=member.id)
        family += sorted((c for c in children if c.id != root.id), key=lambda c: c.time_created)
    return family


def _merged_sessions(backends: list[StorageBackend], **wanted: str) -> list[StoredSession]:
    """Return each session once, as last updated. Upgrades copy them from backend to backend."""
    sessions = (session for backend in backends for session in backend.sessions(**wanted))
    newest: dict[str, StoredSession] = {}
    for session in sorted(sessions, key=lambda session: session.time_updated):
        # The upgrade to 2.x drops the permission rules.
        earlier = newest.get(session.id, session)
        newest[session.id] = session._replace(permission=session.permission or earlier.permission)
    return list(newest.values())
