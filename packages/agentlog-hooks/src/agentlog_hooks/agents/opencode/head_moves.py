"""Checkouts, pulls and rebases that no command line shows, such as a script's or the user's."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple

from agentlog_hooks.agents.opencode.calls import absolute
from agentlog_hooks.agents.opencode.snapshots import Difference
from agentlog_hooks.worktree._git import Git, GitError
from agentlog_writer.checkouts import run_git

_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (.*)", re.MULTILINE)
_MAX_ENTRIES = 5000


class _Move(NamedTuple):
    second: int
    old: str
    new: str
    # A reset may leave the files as they are.
    is_reset: bool


class HeadMoves:
    """Reads each working tree's reflog once."""

    def __init__(self) -> None:
        self._moves: dict[str, list[_Move]] = {}

    def brought(
        self, top: str, began: float, ended: float, differences: dict[str, Difference]
    ) -> set[str]:
        """Return the paths among a step's differences that git wrote between two times."""
        if top not in self._moves:
            self._moves[top] = _read_moves(top)
        paths = set()
        for move in self._moves[top]:
            if began // 1000 <= move.second <= ended // 1000:
                with suppress(GitError):
                    for name, old, new in Git(top).differences(move.old, move.new):
                        found = differences.get(path := absolute(name, top))
                        if found and _explains(move, old or "", new or "", found):
                            paths.add(path)
        return paths


def _explains(move: _Move, old: str, new: str, found: Difference) -> bool:
    if not (found.before and found.after):
        return True
    before, after = (blob if blob.strip("0") else "" for blob in (found.before, found.after))
    # The reflog counts whole seconds, so the move may have come just before or after the step.
    return after == new if move.is_reset else before != new and after != old


def _read_moves(top: str) -> list[_Move]:
    if not os.path.exists(os.path.join(top, ".git")):
        return []
    options = ("--date=unix", "--format=%H %gd %gs", "--no-show-signature", f"-{_MAX_ENTRIES}")
    printed = run_git(top, "log", "-g", *options, "HEAD", "--") or b""
    entries = _ENTRY.findall(printed.decode("utf-8", "replace"))
    return [
        _Move(int(second), old, new, reason.startswith("reset"))
        for (new, second, reason), (old, _, _) in zip(entries, entries[1:])
        if old != new and not reason.startswith(("commit:", "commit (amend)"))
    ]
