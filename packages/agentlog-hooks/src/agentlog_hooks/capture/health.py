"""Whether hooks fire, and how they last failed. Hooks are silent, so `status` shows this."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, load_state, open_private, write_state

_MAX_ERROR_CHARS = 300
_DISK_FULL = "the disk was full; `agentlog sync` catches up"


class Note(NamedTuple):
    at: int
    agent: str
    text: str


def save_note(home: Home, root: str | None, name: str, agent: str, text: str) -> None:
    """Replace the note of this name, for a repository or for none."""
    write_state(_path(home, root, name), Note(now_ms(), agent, text))


def load_note(home: Home, root: str | None, name: str) -> Note | None:
    with suppress(AgentlogError, OSError):
        status = (path := _path(home, root, name)).stat()
        if not status.st_size and name.endswith("error"):
            return Note(status.st_mtime_ns // 1_000_000, "hook", _DISK_FULL)
        return load_state(path, Note)
    return None


def clear_note(home: Home, root: str, name: str) -> None:
    _path(home, root, name).unlink(missing_ok=True)


def note_event(home: Home, root: str, agent: str, event: str) -> None:
    save_note(home, root, f"{agent}-event", agent, event)


def last_event(home: Home, root: str, agent: str) -> Note | None:
    """Return the last hook event that an agent sent from a repository."""
    return load_note(home, root, f"{agent}-event")


def last_error(home: Home, root: str | None, *, past: bool = False) -> Note | None:
    """Return the last failure in a repository, or before the repository was known.

    That is one since the last capture that worked, or with `past`, one from before it.
    """
    notes = (load_note(home, where, "past-error" if past else "error") for where in (root, None))
    return max(filter(None, notes), default=None)


def note_success(home: Home, root: str | None) -> None:
    """Mark the last failure as past, now that a capture has worked."""
    for where in {root, None}:
        with suppress(OSError):
            _path(home, where, "error").replace(_path(home, where, "past-error"))


@contextmanager
def noting_errors(home: Home, root: str | None, agent: str) -> Iterator[None]:
    """Catch any failure, and note it for `status`."""
    try:
        yield
    except Exception as error:
        note_error(home, root, agent, describe_error(error))


def note_error(home: Home, root: str | None, agent: str, text: str) -> None:
    try:
        save_note(home, root, "error", agent, text)
    except OSError:
        # An empty file fits on a full disk, and means that the disk was full.
        with suppress(OSError):
            os.close(open_private(_path(home, root, "error"), os.O_TRUNC))


def describe_error(error: Exception) -> str:
    """Return one line on a failure. An unexpected error's message could quote a transcript."""
    if isinstance(error, (AgentlogError, OSError)):
        return str(error)[:_MAX_ERROR_CHARS]
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "/".join(Path(frame.filename).parts[-2:])
    return f"{type(error).__name__} at {where}:{frame.lineno}; please report it"


def _path(home: Home, root: str | None, name: str) -> Path:
    return home.health / f"{file_key(root or '')}-{name}.json"
