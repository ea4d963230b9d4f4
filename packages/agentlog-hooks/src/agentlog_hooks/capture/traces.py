"""What capture keeps of a session outside its logs, and clearing it when the session goes."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agentlog_format.ids import native_id
from agentlog_hooks.adapting.stamps import listing, size_of
from agentlog_hooks.capture._withheld import withheld_path
from agentlog_hooks.capture.cursor import cursor_path
from agentlog_hooks.capture.open_sessions import open_folder
from agentlog_hooks.capture.restricted_turns import saved_rules_path
from agentlog_hooks.capture.spool import spool_path
from agentlog_hooks.worktree.snapshots import discard_snapshots
from agentlog_writer.home.locks import FileLock, folder_lock


def discard_pending_changes(session_id: str) -> None:
    """Remove what was spooled for a session, and its snapshots."""
    if (path := spool_path(session_id)).parent.exists():
        with folder_lock(path.parent):
            path.unlink(missing_ok=True)
    discard_snapshots(session_id)


def discard_traces(forgotten: Collection[str]) -> None:
    """Remove all that tells of sessions which are already listed as forgotten."""
    for session_id in forgotten:
        if (cursor := cursor_path(session_id)).exists():
            # The lock waits for a pass that began before the session was forgotten.
            with FileLock(cursor) as file:
                file.truncate(0)
            with suppress(OSError):
                cursor.unlink()
        withheld_path(session_id).unlink(missing_ok=True)
        saved_rules_path(session_id).unlink(missing_ok=True)
        discard_pending_changes(session_id)
    natives = [native_id(session_id) for session_id in forgotten]
    for entry in listing(open_folder()):
        with suppress(FileNotFoundError):
            path = Path(entry.path)
            text = path.name + (path.read_text("utf-8", "replace") if size_of(entry.path) else "")
            if any(_names(text, native) for native in natives):
                path.unlink()


def _names(text: str, native: str) -> bool:
    """A very short id, from another tool's log, could be part of any path."""
    return len(native) >= 8 and native in text
