"""Writing one session's records to the logs that they belong in."""

from __future__ import annotations

import os
from collections.abc import Iterable

import msgspec

from agentlog_format import Record, SessionStart
from agentlog_format.layout import log_name, repository_sessions
from agentlog_format.times import to_ms
from agentlog_writer.appending.authorship import note_written
from agentlog_writer.appending.places import Place
from agentlog_writer.home import Home
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.removals import find_removal


class Recorder:
    """Applies the policy, leaves out what is barred, and routes each record by its time."""

    def __init__(self, home: Home, start: SessionStart, place: Place) -> None:
        self._home = home
        assert start.session_id, "a session that we write has a full id"
        self.session_id = start.session_id
        self.log_name = log_name(start.t, start.agent, start.session)
        self._place = place
        self._start = msgspec.structs.replace(
            start, root=place.root, worktree=start.worktree or place.worktree, remote=place.remote
        )
        self._header = b""
        self._is_noted = False

    def write(self, records: Iterable[Record]) -> dict[str, int]:
        """Append records, and return the new size of each log that grew, by path."""
        place = self._place
        by_folder: dict[str, list[Record]] = {}
        for record in records:
            if (folder := place.folder_for(record.t)) and place.policy.admit(record):
                by_folder.setdefault(folder, []).append(record)
        sizes = {}
        for folder, admitted in by_folder.items():
            self._header = self._header or place.policy.lines([self._start])[0]
            path, lines = f"{folder}{os.sep}{self.log_name}", place.policy.encode(admitted)
            self._note_authorship(folder, admitted)
            with folder_lock(folder):
                # Under the lock, so that a removal either sees these lines or is seen here.
                if removal := find_removal(self._home, self.session_id, self._start.parent):
                    lines = [
                        line for line, r in zip(lines, admitted) if not removal.bars(to_ms(r.t))
                    ]
                if lines:
                    sizes[path] = append_locked(path, b"".join(lines), self._header)
        return sizes

    def _note_authorship(self, folder: str, records: list[Record]) -> None:
        if self._is_noted and not any(record.revision for record in records):
            return
        repository = self._place.repository
        if repository and folder == str(repository_sessions(repository.root)):
            note_written(repository.copies_folder(self._home) / self.log_name, records)
            self._is_noted = True
