"""Where a session ran: its repository, that repository's rules, and paths relative to it."""

from __future__ import annotations

import os
import posixpath
from pathlib import Path

from agentlog_format.layout import repository_sessions
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, remote_of
from agentlog_writer.home.config import accept_config_edits, load_config
from agentlog_writer.home.moves import Move, all_moves, moves_of
from agentlog_writer.home.paths import is_absolute, is_local, is_within, on_disk, with_slashes
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.repositories import Repository, follow_move, locate
from agentlog_writer.privacy.config import Config


def open_place(home: Home, folder: str | None, at: int | None = None) -> Place:
    """Get ready to log a folder's sessions: save its repository's move and config edits, if any.

    With `at`, the folder is named as it was at that epoch ms, and is followed to where it is now.
    """
    moves = []
    if folder and at is not None and is_local(folder):
        moves = moves_of(on_disk(folder), at, all_moves(home))
    root = folder and _after_moves(folder, moves)
    checkout, repository = locate(home, root)
    if known := checkout or repository:
        root = known.root
        follow_move(home, root)
        config = accept_config_edits(home, root)
    else:
        config = load_config(home)
    return Place(home, root, checkout, repository, config, moves)


class Place:
    """A folder's repository and privacy policy, as they stood when `open_place` was called."""

    def __init__(
        self,
        home: Home,
        root: str | None,
        checkout: Checkout | None,
        repository: Repository | None,
        config: Config,
        moves: list[Move],
    ) -> None:
        self._home, self._moves = home, moves
        self.root, self.repository = root, repository
        self.pieces = Pieces(home, repository) if repository else None
        self.worktree = checkout.top if checkout and checkout.top != checkout.root else None
        self.remote = remote_of(checkout) if checkout else None
        self.policy = make_policy(home, config, self.worktree or root)
        self._relative_folders: dict[str, str] = {}

    def log_folders(self) -> list[Path]:
        """Return every folder that may hold a log of a session here, private copies included."""
        if not self.repository:
            return [self._home.sessions]
        own = repository_sessions(self.repository.root)
        return [self._home.sessions, self.repository.copies_folder(self._home), own]

    def relative(self, file: str, cwd: str | None) -> str:
        """Return a path as logs store it: from the top of its checkout, or absolute if outside."""
        folder, name = posixpath.split(with_slashes(file))
        if not is_absolute(folder):
            folder = posixpath.join(with_slashes(cwd or self.root or ""), folder)
        if folder not in self._relative_folders:
            self._relative_folders[folder] = self._relative_folder(posixpath.normpath(folder))
        return posixpath.join(self._relative_folders[folder], name)

    def _relative_folder(self, folder: str) -> str:
        folder = with_slashes(_after_moves(folder, self._moves))
        if not self.root or "\0" in folder:
            return "" if folder == "." else folder
        checkout = find_checkout(self._home, folder) if os.path.isabs(folder) else None
        top = with_slashes(checkout.top if checkout and checkout.root == self.root else self.root)
        for spelling in (folder, with_slashes(on_disk(folder))):
            if is_within(spelling, top):
                # By its parts, since another spelling of `top` may have another length.
                return "/".join(spelling.split("/")[top.rstrip("/").count("/") + 1 :])
        return folder


def _after_moves(path: str, moves: list[Move]) -> str:
    if moves and is_local(path):
        path = on_disk(path)
        for move in moves:
            path = move.new_path(path)
    return path
