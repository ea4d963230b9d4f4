"""When the user answered a request for permission. The store counts the wait as the call's time."""

from __future__ import annotations

from agentlog_format.ids import full_id
from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FILE, file_key, make_private_folder


def note_approval(home: Home, root: str, session: str, at: int) -> None:
    """Keep the time with the top session's snapshots, so that it is removed as they are."""
    folder = home.snapshots.of(full_id("opencode", root))
    make_private_folder(folder)
    (folder / f".approved-{file_key(session)}-{at}").touch(PRIVATE_FILE)


def approvals(home: Home, root: str, session: str) -> list[int]:
    """Return the noted times, in epoch ms."""
    notes = home.snapshots.of(full_id("opencode", root)).glob(f".approved-{file_key(session)}-*")
    return [int(note.name.rpartition("-")[2]) for note in notes]
