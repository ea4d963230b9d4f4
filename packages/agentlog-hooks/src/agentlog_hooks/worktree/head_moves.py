"""What git did to a working tree, read from its reflogs.

They also show the checkouts, pulls and rebases of a script, a git alias or the user.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from agentlog_hooks.worktree._scan import Tree
from agentlog_hooks.worktree.git import Git
from agentlog_hooks.worktree.observations import HeadMove
from agentlog_writer.home.checkouts import own_git_dir
from agentlog_writer.home.git import GitError, try_git

# jj gives one reason for every move. What it checks out is recognised by the command's words.
_COMMITS = re.compile(r"commit( \((initial|amend)\))?:|export from jj")
_CHECKS_OUT = re.compile(r"(checkout|pull|merge|rebase|cherry-pick|revert|am|initial pull)\b")
_MAX_ENTRIES = 5000


def moves_between_snapshots(git: Git, before: Tree, after: Tree) -> dict[str, list[HeadMove]]:
    """Return what each move of HEAD did to each path, in order."""
    moves = []
    for kind, group in groupby(_new_reflog_entries(before, after), key=lambda move: move.kind):
        alike = list(group)
        moves.append(HeadMove(kind, alike[0].old, alike[-1].new))
    left = [*(move.old for move in moves), after.head]
    reached = [before.head, *(move.new for move in moves)]
    if left != reached:
        # The reflog may be switched off, trimmed or kept in another format.
        moves = [HeadMove("unclear", before.head, after.head)]
    by_path = defaultdict(list)
    for path, move in _of_each_path(git, moves):
        by_path[path].append(move)
    return dict(by_path)


def moves_between_times(top: str, began: float, ended: float) -> Iterator[tuple[str, HeadMove]]:
    """Yield the paths that git may have written between two times, in epoch ms.

    The reflog counts whole seconds, so a move may have come just before or after.
    """
    try:
        folder = own_git_dir(top)
        has_logs = os.path.isdir(os.path.join(folder, "logs"))
        reflog = os.stat(os.path.join(folder, "logs/HEAD" if has_logs else "reftable"))
    except (OSError, ValueError):
        return
    if reflog.st_mtime + 1 < began // 1000:
        return
    for second, move in _dated_moves(top, reflog.st_mtime_ns, reflog.st_size):
        if began // 1000 <= second <= ended // 1000:
            with suppress(GitError):
                yield from _of_each_path(Git(top), [move])


def stashed_paths(git: Git, before: Tree, after: Tree, *, any_stash: bool) -> set[str]:
    """Return the paths in stashes that were made or used up; with `any_stash`, in all of them."""
    old, new = set(before.stashes), set(after.stashes)
    paths: set[str] = set()
    for stash in old | new if any_stash else old ^ new:
        paths.update(path for path, _, _ in git.differences(f"{stash}^", stash))
        # A third parent holds the untracked files.
        for untracked in git.sizes([f"{stash}^3"]):
            paths.update(path for path, _, _ in git.differences(None, untracked))
    return paths


def _of_each_path(git: Git, moves: Iterable[HeadMove]) -> Iterator[tuple[str, HeadMove]]:
    for kind, old, new in moves:
        if old != new:
            for path, old_blob, new_blob in git.differences(old, new):
                yield path, HeadMove(kind, old_blob, new_blob)


def _new_reflog_entries(before: Tree, after: Tree) -> Iterator[HeadMove]:
    lines = []
    with suppress(FileNotFoundError), open(after.reflog, "rb") as stream:
        stream.seek(before.reflog_size)
        lines = stream.read(max(after.reflog_size - before.reflog_size, 0)).splitlines()
    for line in lines:
        if entry := re.match(r"(\w{40,64}) (\w{40,64}) [^\t]*\t?(.*)", line.decode("latin-1")):
            old, new = (commit if commit.strip("0") else None for commit in entry.group(1, 2))
            if _COMMITS.match(entry[3]):
                yield HeadMove("commit", old, new)
            else:
                yield HeadMove("checkout" if _CHECKS_OUT.match(entry[3]) else "unclear", old, new)


@lru_cache(maxsize=16)
def _dated_moves(top: str, *_reflog_stamp: int) -> list[tuple[int, HeadMove]]:
    """Return each move that was no commit, with its epoch second. Git reads a reftable too."""
    options = ("--date=unix", "--format=%H %gd %gs", "--no-show-signature", f"-{_MAX_ENTRIES}")
    printed = try_git(top, "log", "-g", *options, "HEAD", "--") or b""
    entries = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", printed.decode("utf-8", "replace"))
    return [
        (int(second), HeadMove("unclear" if reason.startswith("reset") else "checkout", old, new))
        for (new, second, reason), (old, _, _) in zip(entries, entries[1:])
        if not reason.startswith(("commit:", "commit (amend)"))
    ]
