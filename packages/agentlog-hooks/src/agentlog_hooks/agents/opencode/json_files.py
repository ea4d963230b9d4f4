"""The store of OpenCode before 1.2: a JSON file for each session, message and part."""

from __future__ import annotations

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentlog_hooks.adapting.stamps import listing, stamp
from agentlog_hooks.agents.opencode import rows
from agentlog_hooks.agents.opencode.rows import MessageHeader, SessionStamp, StoredSession

_SUFFIX = ".json"
_FILE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


class JsonFiles:
    """A `StorageBackend`. `unreadable` collects the session files that it had to leave out."""

    def __init__(self, data_folder: str) -> None:
        self.folder = os.path.join(data_folder, "storage")
        self.unreadable: list[str] = []

    def sessions(self, **wanted: str) -> list[StoredSession]:
        if "id" in wanted:
            paths = self._session_files(wanted["id"])
        elif parent := wanted.get("parent_id"):
            projects = map(os.path.dirname, self._session_files(parent))
            families = (_files_by_parent(project, stamp([project])) for project in projects)
            paths = [path for family in families for path in family.get(parent, ())]
        else:
            paths = [path for project in self._projects() for path in _files(project)]
        sessions = {path: _session(path) for path in paths}
        self.unreadable += (path for path, session in sessions.items() if not session)
        return list(filter(None, sessions.values()))

    def sessions_with_message(self, session: StoredSession, created: int) -> list[StoredSession]:
        projects = map(os.path.dirname, self._session_files(session.id))
        return [
            other
            for project in projects
            for other in filter(None, map(_session, _files(project)))
            if any(_created(path) == created for path in self._messages(other.id)[:1])
        ]

    def stamp(self, session: StoredSession) -> SessionStamp:
        # Files are rewritten in place, which their folder's time does not show.
        messages = self._messages(session.id)
        parts = (part for last in messages[-1:] for part in self._parts(last))
        folder = os.path.join(self.folder, "message", session.id)
        files = folder, *self._session_files(session.id), *messages[-1:]
        return SessionStamp(session, stamp([*messages, *parts]), files)

    def headers(self, session_id: str) -> list[MessageHeader]:
        # A damaged file keeps its place, to be counted when it is decoded.
        found = ((_id_of(path), _created(path), None) for path in self._messages(session_id))
        return sorted(rows.dated_headers(found, self), key=lambda header: header.created)

    def content(self, session_id: str, message_id: str) -> tuple[bytes, list[bytes]] | None:
        path = os.path.join(self.folder, "message", session_id, message_id + _SUFFIX)
        try:
            return Path(path).read_bytes(), [Path(part).read_bytes() for part in self._parts(path)]
        except FileNotFoundError:
            return None

    def _projects(self) -> list[str]:
        return [entry.path for entry in listing(os.path.join(self.folder, "session"))]

    def _session_files(self, session_id: str) -> list[str]:
        paths = (os.path.join(project, session_id + _SUFFIX) for project in self._projects())
        return list(filter(os.path.isfile, paths))

    def _messages(self, session_id: str) -> list[str]:
        return _files(os.path.join(self.folder, "message", session_id))

    def _parts(self, message_path: str) -> list[str]:
        return _files(os.path.join(self.folder, "part", _id_of(message_path)))


@lru_cache(maxsize=64)
def _files_by_parent(project: str, folder_stamp: str) -> dict[str | None, list[str]]:
    """Cached, or an import would read all of a project's sessions once for each of them."""
    by_parent: dict[str | None, list[str]] = {}
    for path in _files(project):
        if session := _session(path):
            by_parent.setdefault(session.parent_id, []).append(path)
    return by_parent


def _session(path: str) -> StoredSession | None:
    try:
        fields = _load(path)
        times = fields["time"] if isinstance(fields.get("time"), dict) else {}
        row = {name: fields.get(name) for name in ("directory", "title", "version")}
        row.update(parent_id=fields.get("parentID"), project_id=fields.get("projectID"))
        row.update(id=_id_of(path), permission=json.dumps(fields.get("permission")))
        row.update(time_created=times.get("created"), time_updated=times.get("updated"))
        return rows.checked_session(row)
    except _FILE_ERRORS:
        return None


def _created(message_path: str) -> object:
    try:
        return _load(message_path)["time"]["created"]
    except _FILE_ERRORS:
        return None


def _load(path: str) -> Any:
    # Here, since a hook that only looks for the store should not load msgspec.
    from agentlog_format.jsonl import LineDecoder

    return LineDecoder[Any](dict).decode(Path(path).read_bytes())[0]


def _id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(_SUFFIX)


def _files(folder: str) -> list[str]:
    return [entry.path for entry in listing(folder) if entry.name.endswith(_SUFFIX)]
