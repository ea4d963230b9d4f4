"""Where a session ran: its repository, that repository's rules, and paths relative to it."""

from __future__ import annotations

import os
import posixpath
from datetime import datetime
from functools import cached_property
from pathlib import Path

from agentlog_format.layout import repository_sessions
from agentlog_format.times import to_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, remote_of
from agentlog_writer.home.config import load_config
from agentlog_writer.home.log_folder import prepare_log_folder
from agentlog_writer.home.moves import Move, all_moves, moves_of
from agentlog_writer.home.paths import is_absolute, is_local, with_slashes
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.repositories import locate


class Place:
    """The repository around a folder, as it stood when this object was made.

    With `at`, the folder is as it was named at that epoch ms, and is followed where it has moved.
    """

    def __init__(self, home: Home, folder: str | None, at: int | None = None) -> None:
        self._home = home
        self._moves: list[Move] = []
        if folder and at is not None and is_local(folder):
            self._moves = moves_of(os.path.realpath(folder), at, all_moves(home))
        found, self.repository = locate(home, folder and self._moved(folder))
        known = found or self.repository
        self.root = known.root if known else folder and self._moved(folder)
        self.worktree = found.top if found and found.top != found.root else None
        self.remote = remote_of(found) if found else None
        self.policy = make_policy(
            home, load_config(home, self.root if known else None), self.worktree or self.root
        )
        self._home_sessions = str(home.sessions)
        self._relative_folders: dict[str, str] = {}

    def folder_for(self, moment: datetime) -> str | None:
        """Return where a record from that moment goes; None if recording was stopped then."""
        if not (repository := self.repository):
            return self._home_sessions
        if not repository.was_recording(at := to_ms(moment)):
            return None if repository.was_stopped(at) else self._home_sessions
        return self._own_sessions if at >= repository.since else self._home_sessions

    @cached_property
    def _own_sessions(self) -> str:
        if not (self.root and self.repository and self.repository.is_in_place):
            return self._home_sessions
        return str(prepare_log_folder(self.root, gitignore=self.policy.config.gitignore))

    def log_folders(self) -> list[Path]:
        """Return every folder that may hold a log of a session here, private copies included."""
        if not self.repository:
            return [Path(self._home_sessions)]
        own = repository_sessions(self.repository.root)
        return [Path(self._home_sessions), self.repository.copies_folder(self._home), own]

    def relative(self, file: str, cwd: str | None) -> str:
        """Return a path as logs store it: from the top of its checkout, or absolute if outside."""
        folder, name = posixpath.split(with_slashes(file))
        if not is_absolute(folder):
            folder = posixpath.join(with_slashes(cwd or self.root or ""), folder)
        if folder not in self._relative_folders:
            self._relative_folders[folder] = self._relative_folder(posixpath.normpath(folder))
        return posixpath.join(self._relative_folders[folder], name)

    def _moved(self, path: str) -> str:
        if self._moves and is_local(path):
            path = os.path.realpath(path)
            for move in self._moves:
                path = move.carried(path)
        return path

    def _relative_folder(self, folder: str) -> str:
        folder = with_slashes(self._moved(folder))
        if not self.root or "\0" in folder:
            return "" if folder == "." else folder
        checkout: Checkout | None = (
            find_checkout(self._home, folder) if os.path.isabs(folder) else None
        )
        top = with_slashes(checkout.top if checkout and checkout.root == self.root else self.root)
        for spelling in (folder, with_slashes(os.path.realpath(folder))):
            if (spelling + "/").startswith(top.rstrip("/") + "/"):
                return spelling[len(top) :].lstrip("/")
        return folder
