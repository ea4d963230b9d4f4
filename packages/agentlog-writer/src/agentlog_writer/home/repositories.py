"""The home folder's entry for each repository: when it recorded, and its last trusted config."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Optional

from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout
from agentlog_writer.home.files import (
    DamagedStateError,
    file_key,
    load_state,
    load_states,
    write_state,
)
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.log_folder import prepare_log_folder
from agentlog_writer.home.marks import Mark, read_marks, write_marks
from agentlog_writer.home.moves import Move, all_moves
from agentlog_writer.home.paths import is_local

_REMEDY = "restore it, or run `agentlog init` in its repository to record from now on"


class Period(NamedTuple):
    """From an `init` to the next `stop`, in epoch ms. It has no end while recording goes on."""

    start: int
    end: Optional[int]


class Repository(NamedTuple):
    """A repository that has logs, or in which `init` or `stop` has run."""

    root: str
    periods: list[Period]
    config: dict[str, Any]
    # Stays the same when the repository moves, and names the folder of its logs' copies.
    key: str
    marks: Sequence[Mark] = ()
    # When this checkout took the place of an earlier one, such as a clone that was deleted.
    since: int = 0
    # True once another repository has moved to `root`.
    is_displaced: bool = False
    # When `stop` ran, if that was before the first `init`.
    first_stop: int = 0

    @property
    def is_started(self) -> bool:
        return bool(self.periods) and self.periods[-1].end is None

    @property
    def is_in_place(self) -> bool:
        """Tell whether the folder at `root` is still the one that `init` ran in."""
        if not self.marks:
            return os.path.isdir(self.root)
        return any(
            own.is_same_or_copy(mark) for mark in read_marks(self.root) for own in self.marks
        )

    @property
    def is_recording(self) -> bool:
        return self.is_started and self.is_in_place

    def was_recording(self, at: float) -> bool:
        return any(start <= at and (end is None or at <= end) for start, end in self.periods)

    @property
    def has_stops(self) -> bool:
        return bool(self.first_stop) or any(end is not None for _, end in self.periods)

    @property
    def stopped_without_init(self) -> bool:
        """Tell whether `stop` has run but `init` never has. Its past is not imported until then."""
        return bool(self.first_stop) and not self.periods

    def was_stopped(self, at: float) -> bool:
        """Tell whether `stop` covers that time, so that nothing of it may be logged."""
        if self.periods and self.periods[0].start <= at:
            return not self.was_recording(at)
        return self.stopped_without_init or 0 < self.first_stop <= at

    def was_stopped_between(self, first: float, last: float) -> bool:
        """Tell whether `stop` covers any time in a span of epoch ms."""
        ends = (end + 1 for _, end in self.periods if end is not None)
        return any(
            self.was_stopped(at) for at in (first, self.first_stop, *ends) if first <= at <= last
        )

    def copies_folder(self, home: Home) -> Path:
        """Where the private copies of its logs are kept."""
        return home.copies / self.key

    def entry_path(self, home: Home) -> Path:
        return _entry_path(home, self.root)

    def save(self, home: Home) -> None:
        write_state(self.entry_path(home), self._asdict(), durable=True)


def find_repository(home: Home, root: str) -> Repository | None:
    """Return the repository whose main checkout is `root`, if it is known.

    One that has been moved there is found too. Only `follow_move` saves that.
    """
    known = _load(home, root)
    if moved := _find_moved_to(home, root, known):
        return _at_new_root(moved[1], root)
    return known and known._replace(root=root)


def locate(home: Home, folder: str | None) -> tuple[Checkout | None, Repository | None]:
    """Return the checkout around a folder, and what is known of its repository."""
    if not (folder and is_local(folder)):
        return None, None
    real = Path(os.path.realpath(folder))
    # The rules of a repository that is gone still hold for what was done in its sub-folders.
    for missing in map(str, (real, *real.parents)):
        if os.path.lexists(missing):
            break
        if repository := find_repository(home, missing):
            return None, repository
    found = find_checkout(home, folder)
    return found, find_repository(home, found.root if found else folder)


def all_repositories(home: Home) -> list[Repository]:
    """Return every known repository, except those whose entry is damaged."""
    return sorted(
        filter(None, repository_entries(home).values()), key=lambda repository: repository.root
    )


def repository_entries(home: Home) -> dict[Path, Repository | None]:
    """Return every known repository by the path of its entry, with None if that is damaged."""
    return load_states(home.repositories, Repository)


def note_repository(home: Home, root: str) -> None:
    """Make a repository's logs known, without recording there or trusting its config."""
    new_entry(home, root).save(home)


def repair_repository(home: Home, root: str) -> Repository | None:
    """Replace a repository's entry if it is damaged, follow its move, and return it."""
    try:
        _load(home, root)
    except DamagedStateError:
        # Nothing says any more when it was stopped, so it counts as stopped until now.
        new_entry(home, root)._replace(periods=[Period(0, 0)]).save(home)
    follow_move(home, root)
    return find_repository(home, root)


def start_recording(home: Home, root: str, config: dict[str, Any]) -> Repository:
    """Record from now on, and accept `config` as the repository's."""
    known = repair_repository(home, root)
    repository = known or new_entry(home, root)
    if not repository.is_in_place:
        repository = repository._replace(since=now_ms())
    if not repository.is_started:
        repository = repository._replace(periods=[*repository.periods, Period(now_ms(), None)])
    if os.path.isdir(root):
        # One of the marks is kept there.
        prepare_log_folder(root, gitignore=config.get("gitignore", True))
    repository = repository._replace(config=config, marks=write_marks(root))
    if repository != known:
        repository.save(home)
    return repository


def stop_recording(home: Home, root: str) -> Repository:
    """Record nothing that happens from now on."""
    repository = repair_repository(home, root) or new_entry(home, root)
    if repository.is_started:
        repository.periods[-1] = repository.periods[-1]._replace(end=now_ms())
        repository.save(home)
    elif not repository.has_stops:
        repository = repository._replace(first_stop=now_ms(), marks=write_marks(root))
        repository.save(home)
    return repository


def follow_move(home: Home, root: str) -> None:
    """If a known repository has been moved to `root`, save the move and update its entry.

    Each step can be repeated, so the next command finishes the work of one that was killed.
    """
    if not _find_moved_to(home, root, _load(home, root)):
        return
    with folder_lock(home.repositories):
        # Look again: another process may have held the lock to do the same.
        known = _load(home, root)
        if not (moved := _find_moved_to(home, root, known)):
            return
        (old_path, entry), path = moved, _entry_path(home, root)
        move = Move(entry.key, entry.root, root, _latest_time_of_move(root))
        if move[:3] not in [last[:3] for last in all_moves(home)[-1:]]:
            move.save(home)
        if known and old_path != path:
            displaced = known._replace(is_displaced=True)._asdict()
            write_state(path.with_name(f"displaced-{known.key}.json"), displaced, durable=True)
        old_path.replace(path)
        _at_new_root(entry, root).save(home)


def _find_moved_to(
    home: Home, root: str, known: Repository | None
) -> tuple[Path, Repository] | None:
    """Return the entry, and its path, of a repository that has left its folder for `root`.

    `known` is the entry that is saved for `root`.
    """
    if known and known.root == root and known.is_in_place:
        return None
    marks = read_marks(root)
    entries = repository_entries(home).items() if marks else ()
    elsewhere = [(path, entry) for path, entry in entries if entry and entry.root != root]
    for has_moved in (_was_renamed, _changed_disk):
        for path, entry in elsewhere:
            if any(has_moved(entry, own, mark) for own in entry.marks for mark in marks):
                return path, entry
    return None


def _was_renamed(entry: Repository, own: Mark, found: Mark) -> bool:
    # A bind mount or a copy made of hard links has the same file, while the old place has it too.
    is_link = os.path.realpath(entry.root) != entry.root
    return own.is_same_file(found) and (
        is_link or not any(map(own.is_same_file, read_marks(entry.root)))
    )


def _changed_disk(entry: Repository, own: Mark, found: Mark) -> bool:
    """Between file systems, `mv` copies and deletes."""
    # If the parent folder is gone too, its disk may only be unplugged.
    is_gone = os.path.isdir(os.path.dirname(entry.root)) and not os.path.lexists(entry.root)
    is_linked_here = os.path.realpath(entry.root) != entry.root and found in read_marks(entry.root)
    return own.is_same_or_copy(found) and own.device != found.device and (is_gone or is_linked_here)


def _at_new_root(entry: Repository, root: str) -> Repository:
    return entry._replace(root=root, marks=read_marks(root), is_displaced=False)


def _latest_time_of_move(folder: str) -> int:
    """A rename sets a folder's change time, and so does any later change to its list of files."""
    # File times lag the clock by up to 10 ms. On Windows this one is the time of creation.
    return now_ms() if os.name == "nt" else os.stat(folder).st_ctime_ns // 1_000_000 + 10


def new_entry(home: Home, root: str) -> Repository:
    """Its key is the same each time, so that an entry which is made again finds its copies."""
    moves = all_moves(home)
    here = [move for move in {move.key: move for move in moves}.values() if move.target == root]
    departures = sum(move.source == root for move in moves)
    return Repository(root, [], {}, here[-1].key if here else file_key(root + "\0" * departures))


def _entry_path(home: Home, root: str) -> Path:
    return home.repositories / f"{file_key(root)}.json"


def _load(home: Home, root: str) -> Repository | None:
    return load_state(_entry_path(home, root), Repository, _REMEDY)
