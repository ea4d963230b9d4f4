"""Keeping the warehouse level with the agents while the page is open."""

from __future__ import annotations

import subprocess
import sys
import threading
import time

from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.operations.sync import has_news
from agentlog_hooks.capture.health import describe_error
from agentlog_query.sqlite.sync_records import has_synced
from agentlog_writer.home import Home

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_UNWATCHED = 4.0
_LEAST_REST, _MOST_REST = 2.0, 60.0
# However large the history, each takes at most one part in this many of the time.
_REST_PER_LOOK, _REST_PER_SYNC = 50, 10


class Upkeep(threading.Thread):
    """Indexes new records and, for a user who has run `sync` before, imports new history."""

    def __init__(self, home: Home, root: str | None) -> None:
        self._home = home
        super().__init__(daemon=True)
        # Why the last attempt failed, for the page to show.
        self.problem: str | None = None
        self._root, self._wanted, self._next_sync = root, threading.Event(), 0.0

    def wake(self) -> None:
        """Say that someone is looking."""
        self._wanted.set()

    def run(self) -> None:
        while True:
            self._wanted.clear()
            try:
                self._update()
                self.problem = None
            except Exception as error:
                self.problem = describe_error(error)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            self._wanted.wait(_SECONDS_UNWATCHED)

    def _update(self) -> None:
        with open_warehouse(self._root, self._home) as warehouse:
            if time.monotonic() < self._next_sync or not has_synced(warehouse):
                return
            started = time.thread_time()
            is_behind = has_news(warehouse)
            rest = _REST_PER_LOOK * (time.thread_time() - started)
        if is_behind:
            rest = max(rest, _sync_apart())
        self._next_sync = time.monotonic() + min(max(rest, _LEAST_REST), _MOST_REST)


def _sync_apart() -> float:
    """Sync in a process of its own, which leaves this one free; return how long to rest."""
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "agentlog_cli", "sync"],
        # `-m` imports from the current folder first, which must not be someone's repository.
        cwd=sys.prefix,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    # What it could not read shows in `status`, and will still be unreadable in a moment.
    return _MOST_REST if done.returncode else _REST_PER_SYNC * (time.monotonic() - started)
