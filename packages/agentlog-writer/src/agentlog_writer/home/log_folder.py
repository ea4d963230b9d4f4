"""A repository's `.agentlog/` folder, made safe before anything is written to it."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from agentlog_format.layout import APPENDED, FOLDER, LOCK, SESSIONS, repository_sessions
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import make_private_folder, open_private, write_atomically
from agentlog_writer.home.git_excludes import set_excluded
from agentlog_writer.home.marks import MARK

_IGNORE_ALL = "# Written by agentlog, from the gitignore setting in config.json.\n*\n"
_IGNORE_LOCKS = (
    f"# Written by agentlog: these belong to one machine.\n{LOCK}\n{APPENDED}\n{MARK}\n*.tmp\n"
)
# Two branches on which another tool appended to one log both keep their lines. GitHub folds
# generated files away in a pull request.
_ATTRIBUTES = "sessions/*.jsonl merge=union -text linguist-generated\n"
# The lock, its flag and drafts, and the mark. An older branch lacks the folder's `.gitignore`.
_OWN_FILES = (f"{FOLDER}/{SESSIONS}/.*", f"{FOLDER}/{MARK}")


def is_linked(root: str) -> bool:
    """Tell whether a repository's logs are behind a symlink, which could point anywhere."""
    sessions = repository_sessions(root)
    return os.path.islink(sessions) or os.path.islink(sessions.parent)


def lets_git_see_logs(root: str) -> bool:
    """Tell whether the folder's own rules are those for logs that are committed."""
    path = Path(root, FOLDER, ".gitignore")
    with suppress(OSError):
        if not path.is_symlink():
            with path.open("rb") as rules:
                return rules.readline(100).strip() == _IGNORE_LOCKS.splitlines()[0].encode()
    return False


def make_log_folder(root: str, *, is_committed: bool) -> Path:
    """Create the folder of a repository's logs, and return it.

    Where logs are committed, this creates no file that git could see: it would stand in the way of
    a checkout of any branch that has one of that name.
    """
    sessions = repository_sessions(root)
    if is_linked(root):
        raise AgentlogError(f"{sessions} must not be a symlink, or inside one; use a real folder")
    make_private_folder(sessions)
    if is_committed:
        # A sandbox may keep git's folder read-only. The folder's own rules cover most branches.
        with suppress(OSError):
            for pattern in _OWN_FILES:
                set_excluded(root, pattern, True)
        # The lock file keeps git from removing the folder, and from failing to make it again.
        if not os.path.lexists(sessions / LOCK):
            os.close(open_private(sessions / LOCK))
    return sessions


def prepare_log_folder(root: str, *, gitignore: bool, refresh: bool = False) -> Path:
    """Create the folder of a repository's logs, with git's rules for it, and return it.

    The folder has its own `.gitignore`, since `git clean` can delete the repository's.
    With `refresh`, rules that are already there are brought up to date.
    """
    sessions = make_log_folder(root, is_committed=not gitignore)
    rules = {
        ".gitignore": _IGNORE_ALL if gitignore else _IGNORE_LOCKS,
        ".gitattributes": _ATTRIBUTES,
    }
    for name, text in rules.items():
        path = sessions.parent / name
        is_missing = path.is_symlink() or not path.exists()
        if is_missing or (refresh and path.read_bytes() != text.encode()):
            write_atomically(path, text.encode())
    return sessions
