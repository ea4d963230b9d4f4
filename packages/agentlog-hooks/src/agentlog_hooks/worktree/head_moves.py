"""Checkouts, pulls and rebases that no command line shows, such as a script's or the user's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from agentlog_hooks.worktree.git import Git
from agentlog_writer.home.checkouts import own_git_dir
from agentlog_writer.home.git import GitError, try_git

_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (.*)", re.MULTILINE)
_MAX_ENTRIES = 5000


class _Move(NamedTuple):
    second: int
    old: str
    new: str
    # A reset may leave the files as they are.
    is_reset: bool


class Brought(NamedTuple):
    """A file that a move of HEAD changed, with its blob ids; empty where there is no file."""

    name: str
    old: str
    new: str
    is_reset: bool


def brought_files(top: str, began: float, ended: float) -> Iterator[Brought]:
    """Yield what git wrote between two times, in epoch ms. The reflog counts whole seconds."""
    try:
        folder = own_git_dir(top)
        reflog = os.stat(os.path.join(folder, "logs/HEAD" if _has_logs(folder) else "reftable"))
    except (OSError, ValueError):
        return
    if reflog.st_mtime + 1 < began // 1000:
        return
    for move in _read_moves(top, reflog.st_mtime_ns, reflog.st_size):
        if began // 1000 <= move.second <= ended // 1000:
            with suppress(GitError):
                for name, old, new in Git(top).differences(move.old, move.new):
                    yield Brought(name, old or "", new or "", move.is_reset)


def _has_logs(git_folder: str) -> bool:
    return os.path.isdir(os.path.join(git_folder, "logs"))


@lru_cache(maxsize=16)
def _read_moves(top: str, *_reflog_stamp: int) -> list[_Move]:
    options = ("--date=unix", "--format=%H %gd %gs", "--no-show-signature", f"-{_MAX_ENTRIES}")
    printed = try_git(top, "log", "-g", *options, "HEAD", "--") or b""
    entries = _ENTRY.findall(printed.decode("utf-8", "replace"))
    return [
        _Move(int(second), old, new, reason.startswith("reset"))
        for (new, second, reason), (old, _, _) in zip(entries, entries[1:])
        if old != new and not reason.startswith(("commit:", "commit (amend)"))
    ]
