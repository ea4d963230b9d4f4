"""What a session's header says beyond its transcript: who ran it, where, and from which commit."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from functools import cache
from typing import NamedTuple

from agentlog_format import SessionStart
from agentlog_format.times import to_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import (
    Checkout,
    find_git_checkout,
    has_same_path,
    origin_of,
    own_git_dir,
)
from agentlog_writer.home.git import try_git
from agentlog_writer.home.paths import is_absolute, is_local
from agentlog_writer.home.users import User, git_user, note_address

_REFLOG_ENTRY = re.compile(rb"(?m)^(\w{40,64}) (\w{40,64}) [^\t\n]*> (\d{1,12}) [-+]\d+")


def full_commit_id(text: str | None) -> str | None:
    """Return the text if it names a commit in full. Git writes zeros where there is none."""
    return text if text and re.fullmatch("[0-9a-f]{40,64}", text) and text.strip("0") else None


def header_remote(by_client: str | None, of_folder: str | None) -> str | None:
    """Prefer the origin that the client recorded, since the folder may hold another project now."""
    if not by_client or is_absolute(by_client) or has_same_path(by_client, of_folder):
        return of_folder
    return by_client


class ThisMachine:
    """Fills in the headers of sessions that ran here. Git is asked once for each folder.

    An answer that takes git over `timeout` seconds is left blank.
    """

    def __init__(self, home: Home, timeout: float | None = None) -> None:
        self._home, self._timeout = home, timeout
        self._user_in, self._root_commit = cache(self._ask_user), cache(self._ask_root_commit)
        self._head, self._reflog = cache(self._ask_head), cache(_read_reflog)

    def _user_of(self, start: SessionStart) -> User:
        """In a worktree that is gone, the user is that of its main checkout."""
        folder = next(filter(_exists, (start.cwd, start.root)), None)
        checkout = find_git_checkout(folder) if folder else None
        return self._user_in(checkout and checkout.top)

    def complete(self, start: SessionStart) -> None:
        """Fill in a transcript's header, unless that was done before, here or for another home."""
        if not (start.user or start.user_name or start.machine):
            self.fill_blanks(start)

    def fill_blanks(self, start: SessionStart, *, starts_now: bool = False) -> None:
        if not (start.user or start.user_name):
            start.user, start.user_name = self._user_of(start)
        start.machine = start.machine or _host_name()
        # Above a folder that is gone lies another checkout, with another HEAD.
        if not (checkout := find_git_checkout(str(start.cwd)) if _exists(start.cwd) else None):
            return
        if start.remote and not has_same_path(start.remote, origin_of(checkout)):
            return
        at = to_ms(start.t)
        if not start.commit:
            start.commit = self._head(checkout.top) if starts_now else self._head_at(checkout, at)
        root, made_at = self._root_commit(checkout)
        # If it is younger, the folder had no commit then, or held another repository.
        if not start.root_commit and made_at <= at:
            start.root_commit = root

    def _head_at(self, checkout: Checkout, at: int) -> str | None:
        """Return where HEAD stood at an epoch ms, or None if the reflog does not show that."""
        reflog = self._reflog(checkout.top)
        if not reflog.times:
            return self._head(checkout.top) if 0 < reflog.written_at <= at else None
        index = bisect_right(reflog.times, at)
        if not index:
            return None
        reached = reflog.moves[index - 1][1]
        # Git drops old entries, first those of commits that are on no branch, which leaves gaps.
        is_unbroken = all(left == reached for left, _ in reflog.moves[index : index + 1])
        return full_commit_id(reached.decode()) if is_unbroken else None

    def _ask_user(self, folder: str | None) -> User:
        user = git_user(folder, self._timeout)
        if user.address:
            note_address(self._home, user.address)
        return user

    def _ask_head(self, top: str) -> str | None:
        return full_commit_id(self._git(top, "rev-parse", "--verify", "HEAD").strip())

    def _ask_root_commit(self, checkout: Checkout) -> tuple[str | None, int]:
        """Return its id and epoch ms. A shallow clone's oldest commit only looks like a root."""
        if os.path.exists(os.path.join(str(checkout.common_git_dir), "shallow")):
            return None, 0
        oldest = ("rev-list", "--first-parent", "--max-parents=0", "--timestamp", "HEAD", "--")
        seconds, _, commit = self._git(checkout.root, *oldest).strip().partition(" ")
        return (commit, int(seconds) * 1000) if full_commit_id(commit) else (None, 0)

    def _git(self, folder: str, *arguments: str) -> str:
        return (try_git(folder, *arguments, timeout=self._timeout) or b"").decode("latin-1")


class _Reflog(NamedTuple):
    """When HEAD moved, in epoch ms, and from which commit to which."""

    written_at: int
    times: list[int]
    moves: list[tuple[bytes, bytes]]


def _read_reflog(top: str) -> _Reflog:
    """Of a reftable, which is a binary format, only the time of the last change is read."""
    git_dir = own_git_dir(top)
    try:
        if os.path.isdir(reftable := os.path.join(git_dir, "reftable")):
            return _Reflog(os.stat(reftable).st_mtime_ns // 1_000_000, [], [])
        with open(os.path.join(git_dir, "logs", "HEAD"), "rb") as stream:
            entries = _REFLOG_ENTRY.findall(stream.read())
            written_at = os.fstat(stream.fileno()).st_mtime_ns // 1_000_000
    except OSError:
        return _Reflog(0, [], [])
    times = [int(seconds) * 1000 for _, _, seconds in entries]
    # An entry has whole seconds, but the file's own time dates the last one exactly.
    if times and times[-1] <= written_at < times[-1] + 1000:
        times[-1] = written_at
    # An entry has its committer's date, which can be set to any time.
    is_in_order = times == sorted(times)
    return _Reflog(written_at, times if is_in_order else [], [entry[:2] for entry in entries])


def _exists(folder: str | None) -> bool:
    return bool(folder and is_local(folder) and os.path.isdir(folder))


@cache
def _host_name() -> str | None:
    name = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return name.encode("utf-8", "replace").decode() or None
