"""Telling which session first wrote a line, for a client whose forks keep their lines' times."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Damaged files could name each other.
_LONGEST_CHAIN = 100


class Fork(NamedTuple):
    """The lines older than `at_ms` were copied from the session with the full id `origin`."""

    at_ms: int
    origin: str


def trace_forks(first: T, step_back: Callable[[T], tuple[Fork, T] | None]) -> list[Fork]:
    """Follow a session's forks back. `step_back` returns its own fork, and where its origin is."""
    forks: list[Fork] = []
    while len(forks) < _LONGEST_CHAIN and (step := step_back(first)):
        fork, first = step
        forks.append(fork)
    return forks


def origin_at(forks: list[Fork], at_ms: float) -> str | None:
    """Return the session that wrote a line of this time, or None if it is the fork's own."""
    return next((fork.origin for fork in reversed(forks) if at_ms < fork.at_ms), None)
