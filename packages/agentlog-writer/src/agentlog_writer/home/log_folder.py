"""A repository's `.agentlog/` folder, made safe before anything is written to it."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_format.layout import APPENDED, LOCK, repository_sessions
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import make_private_folder, write_atomically
from agentlog_writer.home.marks import MARK

_IGNORE_ALL = "# Written by agentlog, from the gitignore setting in config.json.\n*\n"
_IGNORE_LOCKS = (
    f"# Written by agentlog: these belong to one machine.\n{LOCK}\n{APPENDED}\n{MARK}\n*.tmp\n"
)
# Two branches that append to one log both keep their lines; readers drop repeats by id.
_ATTRIBUTES = "sessions/*.jsonl merge=union -text\n"


def is_linked(root: str) -> bool:
    """Tell whether a repository's logs are behind a symlink, which could point anywhere."""
    sessions = repository_sessions(root)
    return os.path.islink(sessions) or os.path.islink(sessions.parent)


def prepare_log_folder(root: str, *, gitignore: bool, refresh: bool = False) -> Path:
    """Create the folder of a repository's logs, with git's rules for it, and return it.

    The folder has its own `.gitignore`, since `git clean` can delete the repository's.
    With `refresh`, rules that are already there are brought up to date.
    """
    sessions = repository_sessions(root)
    if is_linked(root):
        raise AgentlogError(f"{sessions} must not be a symlink, or inside one; use a real folder")
    make_private_folder(sessions)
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
