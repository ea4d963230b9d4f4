"""Which of the logs that name one session really belong to it.

Any log can claim any id. A log from someone else (see `received`) must not add to a session of the
user's own, or make one readable from its repository. Each log gets one of three roles:

- counted: its records are the session's. The log that is most surely the user's own always counts.
- cloned: a copy of a log that is counted. In a clone, it makes the session readable there.
- ignored: a false claim to the id.

A received log that names one of the user's own sessions is ignored, unless it has the same header
(which nobody can guess) and the user's own log is not in that repository.

A log that was imported or pulled never counts beside one of the user's own, unless it is from their
backup. Among received logs the first to arrive counts, and the others of the same person with it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from agentlog_format import Record, SessionStart, read_log
from agentlog_format.times import to_ms
from agentlog_query.model.rows import SessionRow
from agentlog_query.sqlite.index.log_reading import LogFileRow, read_header
from agentlog_query.sqlite.index.received import is_late, is_received, mark_late, session_folder
from agentlog_query.sqlite.log_folders import CLONED, COUNTED, IGNORED
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout, remote_of
from agentlog_writer.home.moves import Move
from agentlog_writer.home.paths import is_within
from agentlog_writer.home.repositories import all_repositories
from agentlog_writer.home.sources import LogSource, load_source


class Claim(NamedTuple):
    """A log, and what its header says."""

    log: LogFileRow
    header: SessionStart
    # Where the session ran, after any moves since.
    folder: str | None
    is_received: bool
    # Where it was imported or pulled from.
    source: LogSource | None = None

    @property
    def user(self) -> str | None:
        """Whose log it is. A header can name anyone, so its source is asked first."""
        address = (self.source and self.source.user) or self.header.user
        return address and address.lower()

    @property
    def is_backup(self) -> bool:
        return bool(self.source and self.source.is_backup)


def read_claim(home: Home, log: LogFileRow, moves: Sequence[Move]) -> Claim | None:
    """Return what a log claims, or None if it has no record."""
    path, root = home.path / log.path, log.repo_root
    if not (header := read_header(path)):
        return None
    folder = session_folder(header, moves)
    if source := log.source_folder(home):
        return Claim(log, header, folder, True, load_source(source))
    return Claim(log, header, folder, root is not None and is_received(path, root, folder))


def note_arrival(home: Home, claim: Claim, earlier: Sequence[Claim]) -> None:
    """Record that a received log came after another, as a rebuild could not tell."""
    for other in earlier:
        are_rivals = claim.is_received and other.is_received and (claim.source or other.source)
        # A backup is whole, while what the user pushed has its home folder masked.
        is_better = claim.is_backup and not other.is_backup and claim.user == other.user
        if are_rivals and not (is_better or is_late(home.path / other.log.path)):
            mark_late(home.path / claim.log.path)


def assign_roles(home: Home, claims: Sequence[Claim]) -> list[Claim]:
    """Set each log's `role`, and return the claims that count, in the order of their records."""
    counted: list[Claim] = []
    for claim in _ranked(home, claims):
        claim.log.role = _role(home, claim, counted) if counted else COUNTED
        if claim.log.role == COUNTED:
            counted.append(claim)
    if counted and counted[0].source:
        return counted
    # In the order of `logs_of`: the home folder's first, as its records are older.
    logged = [claim for claim in counted if not claim.source]
    logged.sort(key=lambda claim: (claim.log.repo_root or "", claim.log.path))
    return logged + [claim for claim in counted if claim.source]


def role_without_earlier_log(claim: Claim, session: SessionRow) -> str:
    """Return the role of a further log, when the earlier log is gone and only its rows remain."""
    is_in_place = not claim.source and claim.log.repo_root in (None, session.repo_root)
    return COUNTED if is_in_place and claim.is_received <= session.is_received else IGNORED


def owning_repository(home: Home, counted: Sequence[Claim]) -> str | None:
    """Return where a session belongs: where it ran or, if that is not here, where its log is."""
    first = _ranked(home, counted)[0]
    roots = [claim.log.repo_root for claim in counted if claim.log.repo_root]
    if first.log.repo_root or not roots:
        return first.log.repo_root or first.folder
    containing = [root for root in roots if is_within(first.folder, root)]
    return (containing or roots)[0]


def _ranked(home: Home, claims: Sequence[Claim]) -> Sequence[Claim]:
    """Put first the log that is most surely the user's own. Ranking reads the disk."""
    return sorted(claims, key=partial(_rank, home)) if len(claims) > 1 else claims


def _rank(home: Home, claim: Claim) -> tuple[object, ...]:
    root, started = claim.log.repo_root, to_ms(claim.header.t)
    came_late = claim.is_received and is_late(home.path / claim.log.path)
    if claim.source:
        return came_late, True, not claim.is_backup, claim.log.path
    ran_there = bool(root and is_within(claim.folder, root))
    was_recording = ran_there and any(
        known.root == root and known.was_recording(started) for known in all_repositories(home)
    )
    place = root is not None, not was_recording, claim.is_received, not ran_there
    return came_late, False, *place, claim.log.path


def _role(home: Home, claim: Claim, counted: list[Claim]) -> str:
    first, root = counted[0], claim.log.repo_root
    if claim.source or first.source:
        return _role_beside_source(claim, first)
    if root is None:
        return COUNTED
    is_same_place = root == first.log.repo_root or (
        first.log.repo_root is None and is_within(first.folder, root)
    )
    # A program that resumes its session through the writer starts another log, with a new header.
    if is_same_place and claim.is_received <= first.is_received:
        return COUNTED
    if not any(_has_same_header(claim, other) for other in counted):
        return IGNORED
    # Whoever can read a committed log can copy its header.
    if any(other.log.repo_root == root and not other.is_received for other in counted):
        return IGNORED
    is_elsewhere = not (is_same_place or first.is_received)
    if is_elsewhere and _is_of_another_project(home, root, first.header):
        return IGNORED
    ran_on_this_machine = not first.is_received and os.path.isdir(first.folder or "")
    if is_same_place or not ran_on_this_machine:
        return COUNTED
    record = _first_record(home, claim)
    return CLONED if record and record in map(partial(_first_record, home), counted) else IGNORED


def _role_beside_source(claim: Claim, first: Claim) -> str:
    # Only the time is compared: a pushed header has its home folder masked.
    if claim.header.t != first.header.t:
        return IGNORED
    if first.is_received:
        # A log that an earlier release committed names no user.
        users = {each.user for each in (claim, first) if each.user or each.source}
        return COUNTED if len(users) == 1 else CLONED
    return COUNTED if claim.is_backup and _has_same_header(claim, first) else CLONED


def _is_of_another_project(home: Home, root: str, header: SessionStart) -> bool:
    checkout = find_checkout(home, root)
    remote = remote_of(checkout) if checkout else None
    return bool(remote and header.remote and remote != header.remote)


def _has_same_header(one: Claim, other: Claim) -> bool:
    return (one.header.t, one.header.cwd) == (other.header.t, other.header.cwd)


def _first_record(home: Home, claim: Claim) -> Record | None:
    return next(islice(read_log(home.path / claim.log.path), 1, None), None)
