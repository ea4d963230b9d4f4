"""What a push or a pull did, with any kind of remote."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

# Called with how much is done, and of how much.
Progress = Callable[[int, int], None]


class Pushed(NamedTuple):
    remote: str
    # None for ClickHouse.
    ref: str | None
    # A subagent counts for its session.
    sessions: int = 0
    records: int = 0
    # The sessions that `forget` removed from the remote, and those that it or `redact` changed.
    removed_sessions: int = 0
    rewritten_sessions: int = 0
    # Those from before `init` that the remote lacks. Subagents are not counted.
    imported_left_out: int = 0
    # Those that another account of ClickHouse pushed first, and alone can add to.
    other_account_sessions: int = 0


class Pulled(NamedTuple):
    remote: str
    # How many refs or accounts have pushed, and the users whose sessions were new or had grown.
    refs: int
    users: list[str]
    # A subagent counts for its session.
    sessions: int
    records: int
    # Those that their user has forgotten.
    removed_sessions: int
    # Sessions that were left out, and records that this machine's config cut or left out.
    other_project_sessions: int
    withheld_records: int
    damaged_lines: int
    problems: list[str]
