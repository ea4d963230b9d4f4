"""Telling the user's own logs from received ones, which came from someone else.

A log is received if it was imported or pulled, if git tracked it when we first saw it and this
machine did not write it, or if it lies in another repository than the one that its session ran in.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from agentlog_format import SessionStart
from agentlog_format.layout import SUFFIX
from agentlog_format.times import to_ms
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, open_private
from agentlog_writer.home.git import try_git
from agentlog_writer.home.moves import Move, moved_path
from agentlog_writer.home.paths import is_within
from agentlog_writer.home.removals import Removal, find_removal


class TrackedFiles:
    """The names that git tracks in a folder. Git is asked once, and only if needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, name: str) -> bool:
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        listed = try_git(str(self._folder), "ls-files", "-z") or b""
        return set(os.fsdecode(listed).split("\0"))


def mark_received(copy: Path) -> None:
    """Record permanently that a log came from someone else."""
    os.close(open_private(_marker(copy)))


def is_received(copy: Path, root: str, folder: str | None) -> bool:
    """`copy` is of a log in the repository at `root`, whose session ran in `folder`."""
    return not is_within(folder, root) or is_marked_received(copy)


def is_marked_received(copy: Path) -> bool:
    return _marker(copy).exists()


def source_log_name(key: str, started: datetime) -> str:
    """Return a new name for a source's log. Like any log's, it sorts by the session's start."""
    return f"{to_ms(started):014}+{key}+{os.urandom(4).hex()}{SUFFIX}"


def source_log_key(name: str) -> str:
    """Return the `key` in such a name. Any other name is its own."""
    parts = name.split("+")
    return parts[1] if len(parts) == 3 else name


def mark_late(log: Path) -> None:
    """Record permanently that another received log of the same session was here before this one."""
    os.close(open_private(_late_marker(log)))


def is_late(log: Path) -> bool:
    return _late_marker(log).exists()


def session_folder(header: SessionStart, moves: Sequence[Move]) -> str | None:
    """Return where a session ran, after any moves since."""
    folder = header.root or header.cwd
    return folder and moved_path(folder, to_ms(header.t), moves)


def removal_of_log(home: Home, header: SessionStart) -> Removal | None:
    """Return the prune or forget that covers a log: its session's, or a forgotten parent's.

    Unlike capture, this does not save the parent's removal for the session. Any log can name any
    session and parent, so someone else's log could then get one of the user's own forgotten.
    """
    inherited = find_removal(home, header.parent) if header.parent else None
    if inherited and inherited.is_forgotten:
        return inherited
    return find_removal(home, str(header.session_id))


def _marker(copy: Path) -> Path:
    # A hash, so that no name of a forgotten session stays behind.
    return copy.parent / "received" / file_key(copy.name)


def _late_marker(log: Path) -> Path:
    # A source's log gets a new name when it is replaced, but keeps its key.
    return log.parent / "late" / file_key(source_log_key(log.name))
