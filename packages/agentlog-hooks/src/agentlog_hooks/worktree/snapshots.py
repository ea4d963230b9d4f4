"""A session's snapshots: each is HEAD, the paths that differ from it, and copies of those."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_git_checkout
from agentlog_writer.home.files import (
    PRIVATE_FILE,
    PRIVATE_FOLDER,
    make_private_folder,
    remove_folder,
)
from agentlog_writer.home.git import GitError
from agentlog_writer.home.removals import is_forgotten

_MANIFEST = "manifest.json"
# The index of some 20,000 files. A larger tree takes too long to scan for anyone to wait.
_LARGE_INDEX_BYTES = 2 * 1024 * 1024
# After a scan, tool calls cause no new one for this many times as long as the scan took.
_PAUSE_FACTOR = 4
_ABANDONED_SECONDS = 6 * 3600


class TreeSnapshot(NamedTuple):
    """A scan of a working tree, taken by a hook in the given `phase`. Times are epoch ms."""

    folder: Path
    top: str
    phase: str
    # When the snapshot of the last prompt started.
    turn: int
    started: int
    finished: int
    # Why the scan failed, if it did.
    failure: str | None


def is_large(checkout: Checkout) -> bool:
    """Tell whether a scan of a checkout would be too slow for the agent to wait for it."""
    index = os.path.join(checkout.common_git_dir or checkout.top, "index")
    return os.path.isfile(index) and os.path.getsize(index) > _LARGE_INDEX_BYTES


def list_snapshots(home: Home, session_id: str) -> list[TreeSnapshot]:
    """Return a session's finished snapshots, in the order in which they finished."""
    snapshots = []
    with suppress(FileNotFoundError):
        for folder in sorted(home.snapshots.of(session_id).iterdir()):
            # Another hook may be removing it, or a crash have cut it short.
            with suppress(OSError, ValueError):
                if not folder.name.startswith("."):
                    state = json.loads((folder / _MANIFEST).read_bytes())
                    snapshots.append(TreeSnapshot(folder, *state))
    return snapshots


def take_snapshot(
    home: Home,
    session_id: str,
    phase: str,
    top: str,
    *,
    follow: bool = False,
    when_slow: Callable[[], None] = lambda: None,
) -> bool:
    """Add a snapshot of `top`, or with `follow` of the working tree that the last one was of.

    Tell whether one was added. Only a prompt starts a session's snapshots, so that a hook which
    outlives its session leaves nothing behind. `when_slow` is called if there is much to read.
    """
    started, folder = now_ms(), home.snapshots.of(session_id)
    if phase == "prompt" and not is_forgotten(home, session_id):
        make_private_folder(folder)
    previous = next(reversed(list_snapshots(home, session_id)), None)
    if phase == "tool" and (not previous or _is_too_soon(previous, started)):
        return False
    top = previous.top if previous and follow else top
    turn = previous.turn if previous and phase != "prompt" else started
    unique = os.urandom(4).hex()
    draft = folder / f".{unique}"
    try:
        # The folder is missing if the session has ended, and may go at any moment.
        with suppress(FileNotFoundError):
            draft.mkdir(PRIVATE_FOLDER)
            failure = _scan_into(home, draft, top, previous and previous.folder, when_slow)
            snapshot = TreeSnapshot(draft, top, phase, turn, started, now_ms(), failure)
            _write(draft / _MANIFEST, snapshot[1:])
            draft.rename(folder / f"{snapshot.finished:015}-{unique}")
            return True
    finally:
        remove_folder(draft)
    return False


def take_missed_snapshot(home: Home, session_id: str) -> None:
    """Add a snapshot to an unfinished turn, whose client may have been killed, if it is quick."""
    for last in list_snapshots(home, session_id)[-1:]:
        checkout = find_git_checkout(last.top)
        if last.phase not in ("stop", "end") and checkout and not is_large(checkout):
            take_snapshot(home, session_id, "catch-up", last.top)


def discard_abandoned_snapshots(home: Home) -> None:
    """Remove the snapshots of sessions that were killed, or have been idle for hours."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for folder in home.snapshots.folder.iterdir():
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                remove_folder(folder)


def _is_too_soon(previous: TreeSnapshot, at: int) -> bool:
    return at - previous.finished < _PAUSE_FACTOR * (previous.finished - previous.started)


def _scan_into(
    home: Home, draft: Path, top: str, previous: Path | None, when_slow: Callable[[], None]
) -> str | None:
    """Return why the scan failed, if it did."""
    # Most hooks only list the snapshots.
    from agentlog_hooks.worktree._scan import TREE_FILE, scan

    try:
        _write(draft / TREE_FILE, scan(home, top, draft, previous, when_slow))
    except GitError as error:
        return str(error)
    return None


def _write(path: Path, value: object) -> None:
    """Unlike our other writes, this must not bring back a folder that was removed."""
    path.touch(PRIVATE_FILE)
    path.write_text(json.dumps(value), "ascii")
