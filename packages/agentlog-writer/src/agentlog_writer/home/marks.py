"""Marker files, by which a repository is recognised after a move, and told from a copy or clone.

Each holds a random token. One is in git's own folder, which survives `git clean`, and one is in
`.agentlog/`, which survives a new `git init`. A commit could include the second one's token, but
not its modification time or inode.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_format.layout import FOLDER
from agentlog_writer.home.checkouts import own_git_dir
from agentlog_writer.home.files import PRIVATE_FILE, write_atomically

MARK = ".agentlog-mark"
_TOKEN_CHARS = 32


class Mark(NamedTuple):
    token: str
    in_git: bool
    device: int
    inode: int
    modified_ns: int

    def is_same_or_copy(self, other: Mark) -> bool:
        """Tell whether `other` is this mark or a copy of it, but not one that git checked out."""
        return (self.token, self.in_git) == (other.token, other.in_git) and (
            self.in_git or self.modified_ns == other.modified_ns
        )

    def is_same_file(self, other: Mark) -> bool:
        # Some systems renumber their devices at each boot.
        return self == other._replace(device=self.device)


def read_marks(root: str) -> list[Mark]:
    """Return the marks that a repository holds."""
    return [mark for in_git, path in _paths(root).items() if (mark := _read(path, in_git))]


def write_marks(root: str) -> list[Mark]:
    """Write any missing mark. Existing ones stay: another user or a container may know them."""
    for in_git, path in _paths(root).items():
        folder = os.path.dirname(path)
        if os.path.isdir(folder) and not os.path.islink(folder) and not _read(path, in_git):
            token = os.urandom(_TOKEN_CHARS // 2).hex().encode()
            # Git's folder may be another user's, or read-only in a sandbox. One mark will do.
            with suppress(OSError):
                write_atomically(Path(path), token, 0o644 if in_git else PRIVATE_FILE)
    return read_marks(root)


def _paths(root: str) -> dict[bool, str]:
    return {True: os.path.join(own_git_dir(root), MARK), False: os.path.join(root, FOLDER, MARK)}


def _read(path: str, in_git: bool) -> Mark | None:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size != _TOKEN_CHARS:
            return None
        with open(path, "rb", buffering=0) as file:
            token = file.read(_TOKEN_CHARS).decode("ascii", "replace")
    except OSError:
        return None
    return Mark(token, in_git, status.st_dev, status.st_ino, status.st_mtime_ns)
