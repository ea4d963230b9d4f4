"""Where a session ran: its repository, that repository's rules, and paths relative to it."""

from __future__ import annotations

import os
import posixpath
import re
from datetime import datetime
from functools import cached_property
from pathlib import Path

from agentlog_format.layout import SESSIONS, home_folder, repository_sessions
from agentlog_format.times import to_ms
from agentlog_writer.checkouts import Checkout, find_checkout, remote_of
from agentlog_writer.config import load_config
from agentlog_writer.log_folder import prepare_log_folder
from agentlog_writer.policy import Policy
from agentlog_writer.repositories import find_repository


class Place:
    """The repository around a folder, as it stood when this object was made."""

    def __init__(self, folder: str | None) -> None:
        # A path from another system, or none at all, must not resolve against our own folder.
        found = find_checkout(folder) if folder and os.path.isabs(folder) else None
        self.root = found.root if found else folder
        self.worktree = found.top if found and found.top != found.root else None
        self.remote = remote_of(found) if found else None
        self.repository = find_repository(self.root) if self.root else None
        self.policy = Policy(load_config(self.root if found or self.repository else None))
        self._home_sessions = str(home_folder() / SESSIONS)
        self._relative_folders: dict[str, str] = {}

    def folder_for(self, moment: datetime) -> str | None:
        """Return where a record from that moment goes; None if recording was stopped then."""
        if not (self.repository and self.repository.had_started(at := to_ms(moment))):
            return self._home_sessions
        return self._own_sessions if self.repository.was_recording(at) else None

    @cached_property
    def _own_sessions(self) -> str:
        if not (self.root and os.path.isdir(self.root)):
            return self._home_sessions
        return str(prepare_log_folder(self.root, gitignore=self.policy.config.gitignore))

    def log_folders(self) -> list[Path]:
        """Return every folder that may hold a log of a session here, private copies included."""
        if not self.repository:
            return [Path(self._home_sessions)]
        own = repository_sessions(self.repository.root)
        return [Path(self._home_sessions), self.repository.copies_folder, own]

    def relative(self, file: str, cwd: str | None) -> str:
        """Return a path as logs store it: from the top of its checkout, or absolute if outside."""
        folder, name = posixpath.split(_slashes(file))
        if not _is_absolute(folder):
            folder = posixpath.join(_slashes(cwd or self.root or ""), folder)
        if folder not in self._relative_folders:
            self._relative_folders[folder] = self._relative_folder(posixpath.normpath(folder))
        return posixpath.join(self._relative_folders[folder], name)

    def _relative_folder(self, folder: str) -> str:
        if not self.root:
            return "" if folder == "." else folder
        checkout: Checkout | None = find_checkout(folder) if os.path.isabs(folder) else None
        top = _slashes(checkout.top if checkout and checkout.root == self.root else self.root)
        for spelling in (folder, _slashes(os.path.realpath(folder))):
            if (spelling + "/").startswith(top.rstrip("/") + "/"):
                return spelling[len(top) :].lstrip("/")
        return folder


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:2] == ":"


def _slashes(path: str) -> str:
    """A backslash separates only in a Windows path; elsewhere it can be part of a name."""
    is_windows = "\\" in path and (os.name == "nt" or re.match(r"[A-Za-z]:\\|\\\\", path))
    return path.replace("\\", "/") if is_windows else path
