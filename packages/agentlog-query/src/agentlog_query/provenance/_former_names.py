"""Names of a file that only the logs know.

Git sees no rename if a file was renamed before its first commit, on a branch that was squashed, or
while it grew. Such a name is gone by the file's first version, which has most of its logged lines.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from agentlog_query.filters.dates import DAY_MS
from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._git import Rename, missing_paths
from agentlog_query.provenance._hunks import added_keys, is_distinctive
from agentlog_query.provenance._line_history import LineHistory

# Older code was committed under its name, and `_moves` follows it from there.
_LOOK_BACK_MS = 90 * DAY_MS
# Fewer lines, such as imports, are often equal by chance, unless they are all that a file had.
_MIN_SHARED_LINES = 3


def unseen_renames(
    finder: ChangeFinder, history: LineHistory, changes: list[StoredChange]
) -> Iterator[Rename]:
    """`changes` are those under the names that are known already."""
    if not history.versions or len(history.added[0]) < len(history.lines[0]):
        return
    first = history.versions[0]
    unexplained = set(filter(is_distinctive, history.added[0].values()))
    for change in changes:
        if change.began <= first.committed_at and len(unexplained) > 1:
            unexplained.difference_update(added_keys(change.diff))
    if len(unexplained) < 2:
        return
    top, since = finder.checkout.top, first.commit.at - _LOOK_BACK_MS if first.commit else 0
    names = finder.created_names(since, first.committed_at) - {c.name for c in changes}
    if first.commit:
        gone = missing_paths(top, first.commit.id, names)
    else:
        gone = {name for name in names if not os.path.lexists(os.path.join(top, name))}
    for name in sorted(gone):
        earlier = (c for c in finder.under_name(name) if c.began <= first.committed_at)
        lines = _last_lines(sorted(earlier, key=lambda change: change.at))
        shared = len(lines & unexplained)
        if 2 * shared > len(lines) and (shared >= _MIN_SHARED_LINES or shared == len(lines) > 1):
            yield Rename(name, first.path, first.committed_at)


def _last_lines(changes: list[StoredChange]) -> set[bytes]:
    """Return the distinctive lines that changes left in a file, before any deletion of it."""
    lines: set[bytes] = set()
    for change in changes:
        for hunk in change.hunks() if change.op != "deleted" else ():
            lines = lines.difference(hunk.removed).union(filter(is_distinctive, hunk.added))
    return lines
