"""The sessions that hooks have seen lately, so that a read can make up for a lost hook."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Optional

from agentlog_format.layout import LOCK, repository_sessions
from agentlog_hooks.adapting.stamps import listing, stamp
from agentlog_hooks.capture.health import noting_errors
from agentlog_hooks.worktree import snapshots
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, write_state
from agentlog_writer.home.moves import all_moves, moved_path
from agentlog_writer.home.pieces import finish_pieces

if TYPE_CHECKING:
    from agentlog_format import Record

# Records that only a hook saw, by the key of their source.
_Observed = dict[str, list["Record"]]

# This long after its last hook a session is no longer watched.
_WATCHED_SECONDS = 24 * 3600
# Clients write their transcripts in batches, up to 150 ms after a hook fires.
TRANSCRIPT_LAG_SECONDS = 0.3


class OpenSession(NamedTuple):
    """A session that may still be running. The field names are those of its file.

    Asking the store for a source's fingerprint can mean listing a large folder or opening a
    database. A read skips that for as long as `watch` has the stamp `seen`, from the last capture.
    """

    agent: str
    locator: str
    root: str
    # The full id under which snapshots of its working tree are kept, if any are.
    compared: Optional[str] = None
    hooked_at: float = 0.0
    watch: Sequence[str] = ()
    seen: Optional[str] = None

    @property
    def key(self) -> str:
        return file_key(f"{self.agent}:{self.locator}")

    @property
    def has_changed_files(self) -> bool:
        return stamp(self.watch) != self.seen

    def save(self, home: Home) -> None:
        write_state(home.open_sessions / f"{self.key}.json", self._asdict())

    def capture(self, home: Home, *, final: bool, observed: _Observed | None = None) -> None:
        """Capture the conversation and the shell changes."""
        logged_until = (time.time() - TRANSCRIPT_LAG_SECONDS) * 1000
        captured = self.read(home, final=final, observed=observed)
        if self.compared and len(snapshots.list_snapshots(home, self.compared)) > 1:
            self.settle(home, logged_until)
        if final:
            captured.save(home)
            finish_pieces(home, self.root)

    def read(self, home: Home, *, final: bool, observed: _Observed | None = None) -> OpenSession:
        """Capture the conversation alone, and return the session with its new stamp."""
        from agentlog_hooks.agents import find_agent
        from agentlog_hooks.capture.capturer import Capturer

        store = find_agent(self.agent).store
        watch = sorted({path for source in store.find(self.locator) for path in source.watch})
        # `git clean` removes the lock file with the logs, which then need to be written again.
        watch = [*(watch or [self.locator]), str(repository_sessions(self.root) / LOCK)]
        # Stamped before the sources are looked up for reading, so that no write falls between.
        seen, capturer = stamp(watch), Capturer(home)
        for source in store.find(self.locator):
            capturer.capture(source, final=final, observed=(observed or {}).get(source.key, ()))
        return self._replace(watch=watch, seen=seen)

    def settle(self, home: Home, logged_until: float | None) -> None:
        """Record the shell changes. With None the session has ended, and its snapshots go."""
        if not self.compared:
            return
        from agentlog_hooks.worktree.snapshot_changes import record_snapshot_changes

        # What the repository's other sessions did must be logged, or this one is credited with it.
        for other in _open_sessions(home, self.root):
            with noting_errors(home, other.root, other.agent):
                if other.key != self.key and other.has_changed_files:
                    other.read(home, final=False)
        record_snapshot_changes(home, self.compared, self.root, logged_until)


def catch_up(home: Home, root: str | None = None) -> None:
    """Capture what open sessions have written since their last hook: a repository's, or all."""
    for session in _open_sessions(home, root):
        with noting_errors(home, session.root, session.agent):
            if session.has_changed_files:
                if session.compared:
                    snapshots.take_missed_snapshot(home, session.compared)
                session.capture(home, final=True)
            if time.time() - session.hooked_at > _WATCHED_SECONDS:
                (home.open_sessions / f"{session.key}.json").unlink(missing_ok=True)
    with noting_errors(home, root, "catch-up"):
        snapshots.discard_abandoned_snapshots(home)


def discard_repository_snapshots(home: Home, root: str) -> None:
    """Remove the snapshots of every session in a repository, as when it stops recording."""
    for session in _open_sessions(home, root):
        if session.compared:
            home.snapshots.erase(session.compared)


def _open_sessions(home: Home, root: str | None) -> Iterator[OpenSession]:
    for entry in listing(home.open_sessions):
        session = None
        with noting_errors(home, root, "catch-up"):
            try:
                if entry.name.endswith(".json") and (saved := load_state(entry.path, OpenSession)):
                    at = int(saved.hooked_at * 1000)
                    session = saved._replace(root=moved_path(saved.root, at, all_moves(home)))
            except DamagedStateError:
                # The session's next hook writes it again, and `sync` needs none.
                Path(entry.path).unlink(missing_ok=True)
        if session and root in (None, session.root):
            yield session
