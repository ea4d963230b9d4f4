"""Writing a session to the logs that agentlog chooses: its repository's, or the home folder's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from agentlog_format import Record, SessionStart
from agentlog_format.layout import log_name, repository_sessions
from agentlog_format.times import to_ms
from agentlog_writer.appending.headers import header_remote
from agentlog_writer.appending.log_writer import LogWriter
from agentlog_writer.appending.places import Place
from agentlog_writer.home import Home
from agentlog_writer.home.authorship import note_written
from agentlog_writer.home.log_folder import prepare_log_folder
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.privacy.policy import Policy


class Recorder(LogWriter):
    """Logs a record in the repository if that was recording then, and else in the home folder."""

    def __init__(self, home: Home, start: SessionStart, place: Place) -> None:
        assert start.session_id, "a session that we write has a full id"
        self._home, self._place = home, place
        self.session_id, self._parent_id = start.session_id, start.parent
        self.log_name = log_name(start.t, start.agent, start.session)
        worktree, remote = (
            start.worktree or place.worktree,
            header_remote(start.remote, place.remote),
        )
        self._start = replace(start, root=place.root, worktree=worktree, remote=remote)
        self._home_folder = str(home.sessions)
        self._header = b""
        self._is_prepared = False

    def write(self, records: Iterable[Record]) -> dict[str, int]:
        """Append records, and return the new size of each log that grew, by path."""
        return self._append(records, self._place.policy)

    def _folder_for(self, record: Record) -> str | None:
        if not (repository := self._place.repository):
            return self._home_folder
        if not repository.was_recording(at := to_ms(record.t)):
            return None if repository.was_stopped(at) else self._home_folder
        return self._repository_folder if at >= repository.since else self._home_folder

    @cached_property
    def _repository_folder(self) -> str:
        repository = self._place.repository
        if repository and repository.is_in_place:
            return str(repository_sessions(repository.root))
        return self._home_folder

    def _pieces_for(self, folder: str, policy: Policy) -> Pieces | None:
        pieces = self._place.pieces if folder != self._home_folder else None
        gitignore = policy.config.gitignore
        return pieces if pieces and pieces.are_needed(self.log_name, gitignore=gitignore) else None

    def _prepare_log(self, folder: str, records: list[Record], pieces: Pieces | None) -> bytes:
        repository, policy = self._place.repository, self._place.policy
        if repository and folder != self._home_folder and not pieces:
            if not self._is_prepared:
                prepare_log_folder(repository.root, gitignore=policy.config.gitignore)
            if not self._is_prepared or any(record.revision for record in records):
                note_written(repository.copies_folder(self._home) / self.log_name, records)
            self._is_prepared = True
        self._header = self._header or policy.lines([self._start])[0]
        return self._header
