"""The snapshots that OpenCode takes of the working tree, before and after each step."""

from __future__ import annotations

import hashlib
import os
import re
from typing import NamedTuple

from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.diffs import Diff, Op, diff_of_patch
from agentlog_writer.checkouts import run_git

_TREE = re.compile(r"[0-9a-f]{40,64}")
_ENTRY = re.compile(r":\d+ \d+ (\w+) (\w+) (\w)\d*\0([^\0]*)\0")
_PATCH_START = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_OPS: dict[str, Op] = {"A": "created", "D": "deleted"}


class Difference(NamedTuple):
    """What a step did to one file. `before` and `after` are blob ids, if known."""

    op: Op
    diff: Diff | None
    before: str | None = None
    after: str | None = None


def read_differences(
    data_folder: str, project: str, top: str, snapshot: wire.Snapshot
) -> dict[str, Difference] | None:
    """Return a step's differences by path from `top`, or None if its snapshots are gone."""
    trees = snapshot.start or "", snapshot.end or ""
    folder = _git_folder(os.path.join(data_folder, "snapshot", project), top)
    if not (folder and all(map(_TREE.fullmatch, trees))):
        return None
    # The working tree that the folder's settings name may be gone.
    command = ("--git-dir=.", "--work-tree=.", "diff-tree", "-r", "--no-renames", "--full-index")
    printed = run_git(folder, *command, "-z", "--raw", "-p", "-U0", *trees)
    if printed is None:
        return None
    listing, _, patches = printed.decode("utf-8", "replace").partition("\0\0")
    diffs = {
        blobs.groups(): None if "\nBinary files " in patch else diff_of_patch(patch)
        for patch in patches.split("\ndiff --git ")
        if (blobs := _PATCH_START.search(patch))
    }
    return {
        path: Difference(_OPS.get(status, "modified"), diffs.get((before, after)), before, after)
        for before, after, status, path in _ENTRY.findall(listing + "\0")
        if before != after
    }


def _git_folder(of_project: str, top: str) -> str | None:
    """Older releases keep one for the project, not one for each working tree."""
    name = hashlib.sha1(top.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
    folders = (os.path.join(of_project, name), of_project)
    return next((f for f in folders if os.path.isfile(os.path.join(f, "HEAD"))), None)
