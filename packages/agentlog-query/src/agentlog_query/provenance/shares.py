"""How much of each turn of a session went into some commits.

A turn that changed files is shared out equally among those files, and a file's part goes where its
changes landed. A change that a later one replaced goes with that one. Other turns go with the next
that changed files, unless they committed or published the work before, or end the session:

    turn 0   talks                  with turn 1
    turn 1   changes a.py           the first pull request
    turn 2   commits                with turn 1
    turn 3   changes a.py, b.py     half to the second, half to the third

No rule depends on which commits were asked about, so the shares of all commits add up to the whole.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple

from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._git import last_committed
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.commits import CommitRange, git_checkout
from agentlog_query.warehouse import Warehouse

_TURNS = "SELECT started_at FROM turn WHERE session_id = ? AND seq > 0 ORDER BY started_at"
_OF_SESSION = "session_id IN (SELECT id FROM session WHERE root_session_id = ?)"
# Newest first.
_CHANGES = f"""
    SELECT rowid, at, path, (
        SELECT git_branch FROM tool_call t JOIN message m ON m.id = t.message_id
        WHERE t.id = c.tool_call_id)
    FROM file_change c WHERE {_OF_SESSION} ORDER BY at DESC, rowid DESC
"""
_PUBLISHED = f"""
    SELECT at FROM event WHERE {_OF_SESSION} AND kind IN ('commit', 'push', 'pull_request')
        AND json_extract(data_json, '$.toolCallId') NOTNULL
"""


class Share(NamedTuple):
    """From and until an epoch ms, which may be infinite; and a part of 1."""

    since: float
    until: float
    part: float


def session_shares(warehouse: Warehouse, commits: CommitRange) -> dict[str, list[Share]]:
    """Return the shares that are not 0 of each top-level session behind some commits."""
    first = "SELECT started_at FROM session WHERE id = ?"
    since = min((warehouse.value(first, (each,)) or 0 for each in commits.sessions), default=None)
    committed = {} if since is None else last_committed(commits.top, since)
    commits = commits._replace(landed={**_landed_since(warehouse, commits), **commits.landed})
    shares = {each: list(_shares(warehouse, each, commits, committed)) for each in commits.sessions}
    return {session: own for session, own in shares.items() if own}


def _landed_since(warehouse: Warehouse, commits: CommitRange) -> dict[int, bool]:
    """Return False for each further change to the commits' files that HEAD has by now."""
    finder, sessions = (
        ChangeFinder(warehouse, git_checkout(warehouse, commits.top)),
        commits.sessions,
    )

    def undecided(changes: list[StoredChange]) -> list[StoredChange]:
        return [c for c in changes if c.top_session in sessions and c.row not in commits.landed]

    landed = {}
    for file in () if commits.has_head else commits.files:
        if undecided(finder.under_name(file.path, with_diffs=False)):
            trace = Trace(finder, file.path)
            holding = trace.versions_holding(undecided(trace.changes))
            landed.update({row: False for row, versions in holding.items() if versions})
    return landed


def _shares(
    warehouse: Warehouse, session: str, commits: CommitRange, committed: dict[str, int]
) -> Iterator[Share]:
    starts = [-inf, *(at for (at,) in warehouse.db.execute(_TURNS, (session,)))]
    published = {
        bisect_right(starts, at) - 1 for (at,) in warehouse.db.execute(_PUBLISHED, (session,))
    }
    parts = _parts_by_changes(warehouse, session, starts, commits, committed)
    made = {bisect_right(starts, at) - 1 for top, at in commits.made if top == session}
    if not any(change.top_session == session for change in commits.changes):
        # It committed or published what others wrote.
        parts = {**dict.fromkeys(published, 0.0), **dict.fromkeys(made, 1.0), **parts}
    decided, owners = sorted(parts), []
    for turn in range(len(starts) if parts else 0):
        place = bisect_right(decided, turn - 1)
        following = decided[place] if place < len(decided) else None
        looks_back = following is None or not published.isdisjoint(range(turn, following))
        owners.append(
            decided[place - 1] if following is None or (looks_back and place) else following
        )
    spans = zip(starts, [*starts[1:], inf], owners)
    for part, group in groupby(spans, lambda span: parts[span[2]]):
        if part:
            own = list(group)
            yield Share(own[0][0], own[-1][1], part)


def _parts_by_changes(
    warehouse: Warehouse,
    session: str,
    starts: list[float],
    commits: CommitRange,
    committed: dict[str, int],
) -> dict[int, float]:
    """Return the part of each turn that changed a file which was then committed anywhere."""
    landed: dict[tuple[int, str], list[bool]] = defaultdict(list)
    replaced: dict[tuple[int, str], bool] = {}
    later: dict[tuple[str, str | None], bool] = {}
    for row, at, path, branch in warehouse.db.execute(_CHANGES, (session,)):
        key = bisect_right(starts, at) - 1, path
        if row in commits.landed:
            landed[key].append(commits.landed[row])
            later[path, branch] = commits.landed[row]
        elif (path, branch) in later or committed.get(path, 0) >= at:
            replaced[key] = later.get((path, branch), False)
    by_turn: dict[int, list[float]] = defaultdict(list)
    for key in landed.keys() | replaced.keys():
        held = landed.get(key) or [replaced[key]]
        by_turn[key[0]].append(sum(held) / len(held))
    return {turn: sum(files) / len(files) for turn, files in by_turn.items()}
