"""Tying a restricted repository to its origin and worktrees, while the disk still shows them."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, origin_of, read_git_file
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.restrictions import Restrictions


def tie_worktrees(home: Home, restrictions: Restrictions) -> None:
    """Add the ties. They last once `restrictions.save_findings` is called."""
    for key, entry in restrictions.restricted.items():
        checkout = None if entry.is_displaced else find_checkout(home, entry.root)
        if checkout and checkout.root == entry.root:
            if origin := origin_of(checkout):
                restrictions.ties.add(origin, key)
            for top in _linked_worktrees(checkout):
                restrictions.tie(absolute(top), key)


def _linked_worktrees(checkout: Checkout) -> list[str]:
    """Return the worktrees that git lists for a repository, whether or not they still exist."""
    entries = Path(checkout.common_git_dir or os.devnull).glob("worktrees/*/gitdir")
    named = ((entry.parent, read_git_file(str(entry)).strip()) for entry in entries)
    return [os.path.dirname(os.path.realpath(folder / path)) for folder, path in named if path]
