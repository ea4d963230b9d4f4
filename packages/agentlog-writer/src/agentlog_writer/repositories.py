"""What the home folder keeps of each repository: when it recorded, and its last good config."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, NamedTuple

from agentlog_format.layout import home_folder
from agentlog_writer.files import file_key, read_state, read_states, write_state


class Repository(NamedTuple):
    """A repository with logs. A period is [start, end] in epoch ms, open while it records."""

    root: str
    periods: list[list[Any]]
    config: dict[str, Any]

    @property
    def is_recording(self) -> bool:
        return bool(self.periods) and self.periods[-1][1] is None

    def had_started(self, at: int) -> bool:
        """Tell whether `init` had ever run by then."""
        return bool(self.periods) and self.periods[0][0] <= at

    def was_recording(self, at: int) -> bool:
        return any(start <= at and (end is None or at <= end) for start, end in self.periods)

    @property
    def copies_folder(self) -> Path:
        """Where the private copies of its logs are kept."""
        return home_folder() / "copies" / file_key(self.root)

    def save(self) -> None:
        write_state(_entry_path(self.root), self._asdict())


def _entry_path(root: str) -> Path:
    return home_folder() / "repositories" / f"{file_key(root)}.json"


def find_repository(root: str) -> Repository | None:
    """Return the repository whose main checkout is `root`, if it is known."""
    entry = read_state(_entry_path(root))
    return Repository(**entry) if entry else None


def all_repositories() -> list[Repository]:
    """Return every known repository."""
    return sorted(Repository(**entry) for entry in read_states(home_folder() / "repositories"))


def note_repository(root: str) -> None:
    """Make a repository's logs known, without recording there or trusting its config."""
    Repository(root, [], {}).save()


def start_recording(root: str, config: dict[str, Any]) -> Repository:
    """Record from now on, and accept `config` as the repository's."""
    known = find_repository(root)
    periods = known.periods if known else []
    if not (known and known.is_recording):
        periods = [*periods, [_now_ms(), None]]
    repository = Repository(root, periods, config)
    if repository != known:
        repository.save()
    return repository


def stop_recording(root: str) -> None:
    """Record nothing that happens from now on."""
    repository = find_repository(root)
    if repository and repository.is_recording:
        repository.periods[-1][1] = _now_ms()
        repository.save()


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
