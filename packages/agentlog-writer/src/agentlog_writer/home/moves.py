"""Where repositories have moved. Transcripts and logs go on naming the old folder."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from agentlog_writer.home import Home
from agentlog_writer.home.files import load_state, write_state


class Move(NamedTuple):
    """The repository with this `key` moved from `source` to `target`, by epoch ms `at`."""

    key: str
    source: str
    target: str
    at: int

    def new_path(self, path: str) -> str:
        """Return where a path is after this move. One outside `source` is unchanged."""
        if path == self.source or path.startswith((self.source + os.sep, self.source + "/")):
            return self.target + path[len(self.source) :]
        return path

    def save(self, home: Home) -> None:
        write_state(home.moves, [*all_moves(home), self], durable=True)


def all_moves(home: Home) -> list[Move]:
    """Return every move, in the order that they were noticed."""
    return load_state(home.moves, list[Move]) or []


def moves_of(path: str, at: int, moves: Iterable[Move]) -> list[Move]:
    """Return the moves, in order, of what was at `path` at epoch ms `at`."""
    found: list[Move] = []
    for move in moves:
        # This move is of another repository, which was at that folder at another time.
        is_other_repository = (
            found and found[-1].target == move.source and found[-1].key != move.key
        )
        if is_other_repository or move.new_path(path) == path:
            continue
        # An agent that was running during the move can still name the old folder afterwards.
        if at <= move.at or not os.path.lexists(move.source):
            found.append(move)
            path = move.new_path(path)
    return found


def moved_path(path: str, at: int, moves: Iterable[Move]) -> str:
    """Return where what was at `path` at epoch ms `at` is now."""
    for move in moves_of(path, at, moves):
        path = move.new_path(path)
    return path
