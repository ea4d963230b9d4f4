"""Keeping the warehouse up to date while the page is open."""

from __future__ import annotations

import subprocess
import sys
import threading
import time

from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.operations.sync import has_new_history
from agentlog_hooks.capture.health import describe_error
from agentlog_query.sqlite.sync_records import has_synced
from agentlog_writer.home import Home

_POLL_SECONDS = 1.0
# Added to that while no page asks for anything.
_IDLE_SECONDS = 4.0
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 2.0, 60.0
# A scan of the stores or a sync is followed by a pause this many times as long as it took, so that
# a large history does not keep the machine busy.
_PAUSE_PER_SCAN, _PAUSE_PER_SYNC = 50, 10


class Upkeep(threading.Thread):
    """Indexes new records and, for a user who has run `sync` before, imports new history."""

    def __init__(self, home: Home, root: str | None) -> None:
        super().__init__(daemon=True)
        self._home, self._root = home, root
        # Why the last attempt failed, for the page to show.
        self.problem: str | None = None
        self._wanted, self._next_sync = threading.Event(), 0.0

    def wake(self) -> None:
        """Note that a page has asked for something, which makes updates more frequent."""
        self._wanted.set()

    def run(self) -> None:
        while True:
            self._wanted.clear()
            try:
                self._update()
                self.problem = None
            except Exception as error:
                self.problem = describe_error(error)
            time.sleep(_POLL_SECONDS)
            self._wanted.wait(_IDLE_SECONDS)

    def _update(self) -> None:
        with open_warehouse(self._root, self._home) as warehouse:
            if time.monotonic() < self._next_sync or not has_synced(warehouse):
                return
            started = time.thread_time()
            is_behind = has_new_history(warehouse)
            pause = _PAUSE_PER_SCAN * (time.thread_time() - started)
        if is_behind:
            pause = max(pause, _sync_in_subprocess())
        self._next_sync = time.monotonic() + min(max(pause, _MIN_PAUSE_SECONDS), _MAX_PAUSE_SECONDS)


def _sync_in_subprocess() -> float:
    """Sync without holding up this process, and return for how many seconds to pause then."""
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "agentlog_cli", "sync"],
        # `-m` imports from the current folder first, which must not be someone's repository.
        cwd=sys.prefix,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    # What it could not read shows in `status`, and will still be unreadable in a moment.
    return _MAX_PAUSE_SECONDS if done.returncode else _PAUSE_PER_SYNC * (time.monotonic() - started)
