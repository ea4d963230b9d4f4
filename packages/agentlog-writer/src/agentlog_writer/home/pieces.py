"""Logs that git may track, which are written in pieces so that no file of git's ever changes.

Asking git before an append would not do: `git add` can run between the answer and the write. So
records go to an open piece among the private copies, where git cannot see it. To finish a piece is
to put it in `.agentlog/sessions/`, whole and once. The next record opens a piece with a new name.

    copies/KEY/2027-…_claude_66e4ed20.piece1799094364123.jsonl    finished, and in the repository
    copies/KEY/2027-…_claude_66e4ed20.piece1799094371980.jsonl    open

A piece is a log like any other, with the session's header, and its file here is its private copy.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentlog_format.layout import (
    FOLDER,
    SESSIONS,
    is_piece,
    list_logs,
    piece_name,
    repository_sessions,
)
from agentlog_format.times import now_ms
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import own_git_dir
from agentlog_writer.home.files import file_key, open_private, replacing, write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.log_folder import lets_git_see_logs, make_log_folder
from agentlog_writer.home.repositories import Repository, all_repositories

_LOGS = f"{FOLDER}/{SESSIONS}"
_GIT_SECONDS = 2
_MAX_HEADER_BYTES = 1 << 20


class Pieces:
    """The pieces that this machine writes of one repository's logs.

    Its state files are named by hashes, so that no name of a forgotten session stays behind.
    """

    def __init__(self, home: Home, repository: Repository) -> None:
        self._repository, self._root = repository, repository.root
        self.folder = repository.copies_folder(home)
        # For each log that is written in pieces, a file with their numbers.
        self._state = self.folder / "pieces"
        # For each piece that is not in the repository yet, an empty file: `.open` while records
        # may be added, and `.closed` from then on.
        self._unfinished = self._state / "unfinished"
        self._index_stamp: bytes | None = None
        self._whole_logs: set[str] = set()

    def are_needed(self, log_name: str, *, gitignore: bool = True) -> bool:
        """Tell whether git tracks a log, or may come to. Once in pieces, a log stays so."""
        if not self._git_index:
            return False
        if not gitignore or self._is_committed:
            return True
        self._notice_tracked_logs()
        if log_name not in self._whole_logs and not self._numbers_file(log_name).exists():
            self._whole_logs.add(log_name)
        return log_name not in self._whole_logs

    def names(self, log_name: str) -> list[str]:
        return [piece_name(log_name, number) for number in self._numbers(log_name)]

    def logs(self) -> list[os.DirEntry[str]]:
        """Return the private copy of every piece."""
        copies = list_logs(self.folder) if self._state.is_dir() else []
        return [entry for entry in copies if is_piece(entry.name)]

    def appends(self) -> int:
        """Return a count that grows with each append, so that a read need not look at any piece."""
        with suppress(OSError):
            return os.stat(self._state / "appends").st_size
        return 0

    def first_line(self, log_name: str) -> bytes:
        """Return how a log begins, which git may have taken out of the repository since."""
        paths = [self.folder / name for name in (*reversed(self.names(log_name)), log_name)]
        for path in (*paths, repository_sessions(self._root) / log_name):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as log:
                    return log.readline(_MAX_HEADER_BYTES)
        return b""

    def open_piece(self, log_name: str) -> Path:
        """Return the piece to append to. Hold the lock of `folder` until `append` has returned."""
        last = max(self._numbers(log_name), default=0)
        if not self._flag(name := piece_name(log_name, last), "open").exists():
            # By the clock, so that another home folder which logs this session uses other names.
            number = max(last + 1, now_ms())
            _append(self._numbers_file(log_name), f"\n{number}".encode())
            _append(self._flag(name := piece_name(log_name, number), "open"), b"")
        return self.folder / name

    def append(self, piece: Path, lines: bytes, header: bytes) -> int:
        size = append_locked(piece, lines, header)
        _append(self._state / "appends", b".")
        return size

    def finish(self, name: str) -> None:
        """Put a piece in the repository, unless it has been there. Hold the lock of `folder`."""
        is_open, closed = self._flag(name, "open").exists(), self._flag(name, "closed")
        if is_open:
            self._flag(name, "open").replace(closed)
        if closed.exists():
            # An earlier try may have been killed just after its work, and git may have moved on.
            if (self.folder / name).exists() and (is_open or not self._was_committed(name)):
                self._copy_to_repository(name)
            closed.unlink()

    def finish_all(self) -> None:
        """Finish every piece. In a repository that is read-only or gone, they wait."""
        flags = os.listdir(self._unfinished) if self._unfinished.is_dir() else []
        if keys := {flag.partition(".")[0] for flag in flags}:
            with suppress(OSError, AgentlogError), folder_lock(self.folder):
                names = {file_key(entry.name): entry.name for entry in self.logs()}
                for key in keys & names.keys() if self._repository.is_in_place else ():
                    self.finish(names[key])
                # Their sessions were pruned or forgotten.
                for flag in (flag for flag in flags if flag.partition(".")[0] not in names):
                    (self._unfinished / flag).unlink(missing_ok=True)

    def _copy_to_repository(self, name: str) -> None:
        import shutil

        sessions, copy = make_log_folder(self._root, is_committed=True), self.folder / name
        with folder_lock(sessions), copy.open("rb") as source:
            if not os.path.lexists(sessions / name):
                # Durable, because what a power cut took could never be appended again.
                with replacing(sessions / name, durable=True) as draft:
                    shutil.copyfileobj(source, draft)
                # By the equal times, the index knows that the copy is up to date.
                os.utime(sessions / name, ns=(copy.stat().st_mtime_ns,) * 2)

    def _was_committed(self, name: str) -> bool:
        anywhere = ("rev-list", "-1", "--all", "--reflog", "--", f"{_LOGS}/{name}")
        return bool(try_git(self._root, *anywhere))

    @cached_property
    def _git_index(self) -> str | None:
        git_dir = own_git_dir(self._root)
        return os.path.join(git_dir, "index") if os.path.isdir(git_dir) else None

    @cached_property
    def _is_committed(self) -> bool:
        """The config in force does not tell: an older branch may have one that ignores logs."""
        return self._repository.config.get("gitignore") is False or lets_git_see_logs(self._root)

    def _notice_tracked_logs(self) -> None:
        """An ignored log can be tracked all the same. Git is asked once its index has changed."""
        try:
            status = os.stat(str(self._git_index))
        except OSError:
            return
        stamp = b"%d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns)
        if stamp == self._index_stamp:
            return
        saved = self.folder / "git-index"
        if not (saved.exists() and saved.read_bytes() == stamp):
            listed = try_git(self._root, "ls-files", "-z", _LOGS, timeout=_GIT_SECONDS)
            for name in map(os.path.basename, os.fsdecode(listed or b"").split("\0")[:-1]):
                if not is_piece(name):
                    _append(self._numbers_file(name), b"")
            write_atomically(saved, stamp)
        self._index_stamp, self._whole_logs = stamp, set()

    def _numbers_file(self, log_name: str) -> Path:
        return self._state / file_key(log_name)

    def _numbers(self, log_name: str) -> list[int]:
        try:
            words = self._numbers_file(log_name).read_bytes().split()
        except FileNotFoundError:
            return []
        return [int(word) for word in words if word.isdigit() and len(word) <= 13]

    def _flag(self, name: str, state: str) -> Path:
        return self._unfinished / f"{file_key(name)}.{state}"


def finish_pieces(home: Home, root: str | None = None) -> None:
    """Finish the open pieces of one repository, or of all."""
    for repository in all_repositories(home):
        if root in (None, repository.root):
            Pieces(home, repository).finish_all()


def _append(path: Path, content: bytes) -> None:
    with open(open_private(path, os.O_APPEND), "ab", 0) as file:
        file.write(content)
