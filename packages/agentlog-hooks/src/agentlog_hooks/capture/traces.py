"""What capture keeps of a session outside its logs, and clearing it when the session goes."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agentlog_format.ids import native_id
from agentlog_hooks.adapting.stamps import listing, size_of
from agentlog_hooks.worktree.snapshots import discard_snapshots
from agentlog_writer.home import Home
from agentlog_writer.home.locks import FileLock, folder_lock


def discard_pending_changes(home: Home, session_id: str) -> None:
    """Remove what was spooled for a session, and its snapshots."""
    if (path := home.spool.of(session_id)).parent.exists():
        with folder_lock(path.parent):
            path.unlink(missing_ok=True)
    discard_snapshots(home, session_id)


def discard_traces(home: Home, forgotten: Collection[str]) -> None:
    """Remove all that tells of sessions which are already listed as forgotten."""
    for session_id in forgotten:
        if (cursor := home.cursors.of(session_id)).exists():
            # The lock waits for a pass that began before the session was forgotten.
            with FileLock(cursor) as file:
                file.truncate(0)
            with suppress(OSError):
                cursor.unlink()
        home.withheld.of(session_id).unlink(missing_ok=True)
        home.turn_rules.of(session_id).unlink(missing_ok=True)
        discard_pending_changes(home, session_id)
    natives = [native_id(session_id) for session_id in forgotten]
    for entry in listing(home.open_sessions):
        with suppress(FileNotFoundError):
            path = Path(entry.path)
            text = path.name + (path.read_text("utf-8", "replace") if size_of(entry.path) else "")
            if any(_names(text, native) for native in natives):
                path.unlink()


def _names(text: str, native: str) -> bool:
    """A very short id, from another tool's log, could be part of any path."""
    return len(native) >= 8 and native in text
