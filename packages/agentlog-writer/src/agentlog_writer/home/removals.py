"""What was pruned or forgotten, kept so that no import brings it back."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Optional

from agentlog_writer.home import Home
from agentlog_writer.home.files import (
    file_key,
    load_state,
    load_states,
    open_private,
    write_state,
)

# This file grows by a byte before and after each change, because a folder's modification time is
# too coarse to tell two changes apart.
_COUNTER = "changes"
_REMEDY = "restore it, or delete it to let that pruned or forgotten session be logged again"


class Removal(NamedTuple):
    """A session that was pruned up to `through` (epoch ms), or forgotten if that is None."""

    session_id: str
    removed_at: int
    # It has no default, or a file that lost it would turn a pruned session into a forgotten one.
    through: Optional[int]

    @property
    def is_forgotten(self) -> bool:
        return self.through is None

    def bars(self, at: int) -> bool:
        """Tell whether a record from epoch ms `at` must stay out of the logs."""
        return self.through is None or at <= self.through

    def save(self, home: Home) -> None:
        with open(open_private(home.removals.folder / _COUNTER, os.O_APPEND), "ab", 0) as counter:
            counter.write(b".")
            path = _entry_path(home, self.session_id)
            write_state(path, self._asdict(), durable=self.is_forgotten)
            counter.write(b".")


def removals_digest(home: Home) -> str | None:
    """Return a text that differs once a removal is added, or its file restored or deleted."""
    try:
        modified = home.removals.folder.stat().st_mtime_ns
    except FileNotFoundError:
        return None
    counter = home.removals.folder / _COUNTER
    return f"{modified}:{counter.stat().st_size if counter.exists() else 0}"


@lru_cache(maxsize=64)
def _entry_path(home: Home, session_id: str) -> Path:
    # A file each, so that a hook's cost does not grow with what was removed.
    return home.removals.of(session_id)


def find_removal(home: Home, session_id: str) -> Removal | None:
    """Return a session's removal, if it was pruned or forgotten."""
    path = _entry_path(home, session_id)
    return load_state(path, Removal, _REMEDY) if os.access(path, os.F_OK) else None


def forget_with_parent(home: Home, session_id: str, parent: str | None) -> None:
    """Forget a subagent if its parent was forgotten. Its own subagents then follow in turn."""
    if parent and not is_forgotten(home, session_id):
        removal = find_removal(home, parent)
        if removal and removal.is_forgotten:
            removal._replace(session_id=session_id).save(home)


def forget_folder(home: Home, folder: str, at: int) -> None:
    """Keep out the sessions, not yet logged, that began in or below a folder by epoch ms `at`."""
    Removal(_folder_id(folder), at, at).save(home)


def forget_if_in_folder(
    home: Home, session_id: str, folders: Iterable[str | None], started: int
) -> None:
    """Forget a session now if it began in one of these folders before that was forgotten."""
    if (removal := folder_removal(home, folders, started)) and not is_forgotten(home, session_id):
        Removal(session_id, removal.removed_at, through=None).save(home)


def folder_removal(home: Home, folders: Iterable[str | None], started: int) -> Removal | None:
    """Return the `forget_folder` that covers a session which began in one of these folders."""
    if not os.access(home.removals.folder, os.F_OK):
        return None
    removals = (find_removal(home, folder_id) for folder_id in folder_ids(folders))
    return next((removal for removal in removals if removal and removal.bars(started)), None)


def folder_ids(folders: Iterable[str | None]) -> set[str]:
    """Return the ids that a removal of these folders, or of one above them, is saved under."""
    paths = [Path(folder) for folder in folders if folder]
    return {_folder_id(str(above)) for path in paths for above in (path, *path.parents)}


def forget_log(home: Home, file_name: str) -> None:
    """Keep `append_record` from making a forgotten log again, when it has no header to go by."""
    os.close(open_private(_log_marker(home, file_name)))


def is_forgotten_log(home: Home, file_name: str) -> bool:
    return _log_marker(home, file_name).exists()


def _log_marker(home: Home, file_name: str) -> Path:
    return home.removals.folder / f"{file_key(file_name)}.log-name"


def _folder_id(folder: str) -> str:
    # A hash, since the name of a forgotten project must not stay on disk.
    return f"folder:{file_key(folder)}"


def is_forgotten(home: Home, session_id: str) -> bool:
    removal = find_removal(home, session_id)
    return bool(removal and removal.is_forgotten)


def all_removals(home: Home) -> list[Removal]:
    """Return every pruned or forgotten session, except those whose entry is damaged."""
    return list(filter(None, load_states(home.removals.folder, Removal).values()))
