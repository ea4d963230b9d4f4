"""The snapshots that OpenCode takes of the working tree, before and after each step."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from agentlog_format import Op
from agentlog_hooks.adapting.diffs import diff_of_patch
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.calls import absolute
from agentlog_hooks.worktree.observations import ObservedChange
from agentlog_writer.home.git import git_environment

if TYPE_CHECKING:
    from subprocess import Popen

_TREE = re.compile(r"[0-9a-f]{40,64}")
_ENTRY = re.compile(r":\d+ \d+ (\w+) (\w+) (\w)\d*\0([^\0]*)\0")
_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_OPS: dict[str, Op] = {"A": "created", "D": "deleted"}
_DIFF_TREES = (
    # The working tree that the folder's settings name may be gone.
    *("git", "--git-dir=.", "--work-tree=."),
    # A larger file is logged with unknown lines, like a binary one.
    *("-c", "core.bigFileThreshold=2m"),
    # Without context, git may count lines otherwise than `--numstat` does.
    *("diff-tree", "--stdin", "-r", "--no-renames", "--full-index", "-z", "--raw", "-p", "-U1"),
)


class Snapshots:
    """Keeps git running until `close`: starting it for each step would dominate an import."""

    def __init__(self, data_folder: str) -> None:
        self._data_folder = data_folder
        self._running: dict[str, Popen[bytes]] = {}

    def changes(
        self, project: str, top: str, snapshot: wire.Snapshot
    ) -> list[ObservedChange] | None:
        """Return what differs after a step, or None if its snapshots are gone."""
        folder = _git_folder(os.path.join(self._data_folder, "snapshot", project), top)
        trees = snapshot.start or "", snapshot.end or ""
        if not (folder and all(map(_TREE.fullmatch, trees))):
            return None
        question = " ".join(trees) + "\n"
        answer = self._ask(folder, question)
        return _parse(answer.removeprefix(question), top) if answer.startswith(question) else None

    def close(self) -> None:
        while self._running:
            with suppress(OSError):
                self._running.popitem()[1].communicate()

    def _ask(self, folder: str, question: str) -> str:
        from subprocess import DEVNULL, PIPE, Popen

        # git repeats a line that names no object, which tells where its answer ends.
        closing, lines = f"end-{os.urandom(8).hex()}\n".encode(), []
        with suppress(OSError):
            if folder not in self._running:
                self._running[folder] = Popen(
                    _DIFF_TREES,
                    cwd=folder,
                    env=git_environment(),
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                )
            git = self._running[folder]
            assert git.stdin and git.stdout
            git.stdin.write(question.encode() + closing)
            git.stdin.flush()
            for line in git.stdout:
                lines.append(line.removesuffix(closing))
                if line.endswith(closing):
                    return b"".join(lines).decode("utf-8", "replace")
        # It exits on a snapshot that is only partly there. The next question starts it again.
        self.close()
        return ""


def _parse(answer: str, top: str) -> list[ObservedChange]:
    listing, _, patches = answer.partition("\0\0")
    diffs = {
        index.groups(): None if "\nBinary files " in patch else diff_of_patch(patch)
        for patch in patches.split("\ndiff --git ")
        if (index := _BLOBS.search(patch))
    }
    changes = []
    for old, new, status, path in _ENTRY.findall(listing + "\0"):
        if old != new:
            op, diff = _OPS.get(status, "modified"), diffs.get((old, new))
            blobs = None if op == "created" else old, None if op == "deleted" else new
            changes.append(ObservedChange(absolute(path, top), op, diff, blobs))
    return changes


def _git_folder(of_project: str, top: str) -> str | None:
    """Older releases keep one for the project, not one for each working tree."""
    name = hashlib.sha1(top.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
    folders = (os.path.join(of_project, name), of_project)
    return next((f for f in folders if os.path.isfile(os.path.join(f, "HEAD"))), None)
