"""What was pruned or forgotten, kept so that no import brings it back."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agentlog_format.layout import home_folder
from agentlog_writer.files import file_key, read_state, read_states, write_state


class Removal(NamedTuple):
    """A pruned session is barred up to `through` (epoch ms); a forgotten one (None) for good."""

    session_id: str
    removed_at: int
    through: int | None = None

    @property
    def is_forgotten(self) -> bool:
        return self.through is None

    def bars(self, at: int) -> bool:
        return self.through is None or at <= self.through

    def save(self) -> None:
        write_state(_entry_path(self.session_id, home_folder()), self._asdict())


def removals_folder() -> Path:
    return home_folder() / "removed"


@lru_cache(maxsize=64)
def _entry_path(session_id: str, home: Path) -> Path:
    # A file each, so that a hook's cost does not grow with what was removed.
    return removals_folder() / f"{file_key(session_id)}.json"


def find_removal(session_id: str, parent: str | None = None) -> Removal | None:
    """Return what bars a session. A subagent of a forgotten `parent` is forgotten on sight."""
    path = _entry_path(session_id, home_folder())
    entry = read_state(path) if os.access(path, os.F_OK) else None
    if entry and entry["through"] is None:
        return Removal(**entry)
    inherited = find_removal(parent) if parent else None
    if inherited and inherited.is_forgotten:
        # Saved, so that its own subagents are barred in turn.
        removal = inherited._replace(session_id=session_id)
        removal.save()
        return removal
    return Removal(**entry) if entry else None


def all_removals() -> list[Removal]:
    """Return every pruned or forgotten session."""
    return [Removal(**entry) for entry in read_states(removals_folder())]
