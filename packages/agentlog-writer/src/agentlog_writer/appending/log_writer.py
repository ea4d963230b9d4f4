"""The one path by which a record reaches a log, for capture, `Session` and `append_record`."""

from __future__ import annotations

import atexit
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from agentlog_format import FileChange, Record, SessionEnd, ToolCall, UserMsg
from agentlog_format.times import to_ms
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.authorship import note_written
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.pieces import Pieces, finish_pieces
from agentlog_writer.home.removals import Removal, find_removal, forget_with_parent
from agentlog_writer.privacy.policy import Policy


class LogWriter(ABC):
    """Appends one session's records. A subclass says which folder each one belongs in."""

    _home: Home
    log_name: str
    session_id: str
    _parent_id: str | None

    def _append(
        self,
        records: Iterable[Record],
        policy: Policy,
        with_own_fields: Callable[[Record], object] | None = None,
    ) -> dict[str, int]:
        """Append what stops, the policy and removals allow. Return each grown log's size by path.

        `with_own_fields` returns what to store for a record, if that is more than the record.
        """
        by_folder: dict[str, list[Record]] = {}
        for record in records:
            if (folder := self._folder_for(record)) and policy.admit(record):
                by_folder.setdefault(folder, []).append(record)
        sizes = {}
        for folder, admitted in by_folder.items():
            pieces = self._pieces_for(folder, policy)
            header = self._prepare_log(folder, admitted, pieces)
            lines = policy.encode(map(with_own_fields, admitted) if with_own_fields else admitted)
            with folder_lock(pieces.folder if pieces else folder):
                # Under the lock, so that a removal either sees these lines or is seen here.
                forget_with_parent(self._home, self.session_id, self._parent_id)
                if removal := self._find_removal():
                    lines = [
                        line for line, r in zip(lines, admitted) if not removal.bars(to_ms(r.t))
                    ]
                if lines and pieces:
                    piece = pieces.open_piece(self.log_name)
                    note_written(piece, admitted)
                    sizes[str(piece)] = pieces.append(piece, b"".join(lines), header)
                    if any(map(_ends_a_piece, admitted)):
                        # The records are safe, and a later try puts them in the repository.
                        with suppress(OSError, AgentlogError):
                            pieces.finish(piece.name)
                elif lines:
                    path = f"{folder}{os.sep}{self.log_name}"
                    sizes[path] = append_locked(path, b"".join(lines), header)
        return sizes

    @abstractmethod
    def _folder_for(self, record: Record) -> str | None:
        """Return the folder of the log that a record belongs in, or None if it is left out."""

    @abstractmethod
    def _pieces_for(self, folder: str, policy: Policy) -> Pieces | None:
        """Return where the records go instead, if git may track the log in this folder."""

    @abstractmethod
    def _prepare_log(self, folder: str, records: list[Record], pieces: Pieces | None) -> bytes:
        """Do what must come before these records, and return the first line for a new file."""

    def _find_removal(self) -> Removal | None:
        return find_removal(self._home, self.session_id)


@cache
def finish_pieces_at_exit(home: Home, root: str) -> None:
    """For a program that logs by itself, and so has no hook at the end of its turn."""
    atexit.register(finish_pieces, home, root)


def _ends_a_piece(record: Record) -> bool:
    """An agent may commit at any moment, and the commit should hold what explains its changes."""
    is_edit = isinstance(record, ToolCall) and record.op is not None
    return is_edit or isinstance(record, (UserMsg, FileChange, SessionEnd))
