"""Whether hooks fire, and how they last failed. Hooks are silent, so `status` shows this."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_format.layout import home_folder
from agentlog_writer.errors import AgentlogError
from agentlog_writer.files import file_key, read_state, write_state

_MAX_ERROR_CHARS = 300


class Note(NamedTuple):
    at: int
    agent: str
    text: str


def note_event(root: str, agent: str, event: str) -> None:
    _save(_path(root, f"{agent}-event"), agent, event)


def last_event(root: str, agent: str) -> Note | None:
    """Return the last hook event that an agent sent from a repository."""
    return _load(_path(root, f"{agent}-event"))


def last_error(root: str | None) -> Note | None:
    """Return the last failure in a repository, or before the repository was known."""
    notes = (_load(_path(where, "error")) for where in (root, None))
    return max(filter(None, notes), default=None)


@contextmanager
def noting_errors(root: str | None, agent: str) -> Iterator[None]:
    """Keep any failure from the caller, and note it for `status`."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            _save(_path(root, "error"), agent, describe_error(error))


def describe_error(error: Exception) -> str:
    """Return one line on a failure. An unforeseen one's message could quote a transcript."""
    if isinstance(error, (AgentlogError, OSError)):
        return str(error)[:_MAX_ERROR_CHARS]
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "/".join(Path(frame.filename).parts[-2:])
    return f"{type(error).__name__} at {where}:{frame.lineno}; please report it"


def _path(root: str | None, name: str) -> Path:
    return home_folder() / "health" / f"{file_key(root or '')}-{name}.json"


def _save(path: Path, agent: str, text: str) -> None:
    write_state(path, Note(time.time_ns() // 1_000_000, agent, text))


def _load(path: Path) -> Note | None:
    with suppress(AgentlogError):
        if fields := read_state(path):
            return Note(*fields)
    return None
