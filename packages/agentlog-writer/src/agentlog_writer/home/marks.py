"""Small files by which a repository is known again after a move, and told from a copy or clone.

One is in git's own folder, which outlasts `git clean`, and one in `.agentlog/`, which outlasts a
new `git init`. A commit could carry the second one's text, but not its time or inode.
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

    def is_like(self, other: Mark) -> bool:
        """Tell whether `other` is this mark or a copy of it, but not one that git checked out."""
        return (self.token, self.in_git) == (other.token, other.in_git) and (
            self.in_git or self.modified_ns == other.modified_ns
        )

    def is_same_file(self, other: Mark) -> bool:
        # Some systems number their devices afresh at each start.
        return self == other._replace(device=self.device)


def read_marks(root: str) -> list[Mark]:
    """Return the marks that a repository holds."""
    marks = (_read(path, in_git) for in_git, path in _paths(root).items())
    return list(filter(None, marks))


def leave_marks(root: str) -> list[Mark]:
    """Mark a repository. Marks that are there stay: another user or a container may know them."""
    for in_git, path in _paths(root).items():
        if path.parent.is_dir() and not path.parent.is_symlink() and not _read(path, in_git):
            token = os.urandom(_TOKEN_CHARS // 2).hex().encode()
            # Git's folder may be another user's, or read-only in a sandbox. One mark will do.
            with suppress(OSError):
                write_atomically(path, token, 0o644 if in_git else PRIVATE_FILE)
    return read_marks(root)


def _paths(root: str) -> dict[bool, Path]:
    return {True: Path(own_git_dir(root), MARK), False: Path(root, FOLDER, MARK)}


def _read(path: Path, in_git: bool) -> Mark | None:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size != _TOKEN_CHARS:
            return None
        token = path.read_text("ascii", "replace")
    except OSError:
        return None
    return Mark(token, in_git, status.st_dev, status.st_ino, status.st_mtime_ns)
