"""Changes that a client credited to its command, though another session made them meanwhile.

Claude Code reports all that changed in the working tree while a command ran, by whoever's hand.
"""

from __future__ import annotations

import sqlite3

# How long after a change the command that echoes it may still run.
_LONGEST_COMMAND_MS = 3_600_000
_ECHOES = """
    SELECT echo.rowid, echo.diff, made.diff FROM {pairs}
    JOIN tool_call call ON call.id = echo.tool_call_id
    JOIN session theirs ON theirs.id = made.session_id
    JOIN session ours ON ours.id = echo.session_id
    WHERE {own}.session_id = ? AND echo.via = 'client' AND echo.path = made.path
        AND echo.at > made.at AND echo.at < made.at + {longest} AND made.at > echo.at - {longest}
        AND made.at >= call.started_at AND ours.id != theirs.id
        AND ours.repo_root IS theirs.repo_root AND ours.worktree IS theirs.worktree
"""
# The session may have either part, since either log may be indexed first.
_QUERIES = [
    _ECHOES.format(
        pairs=f"file_change {own} CROSS JOIN file_change {other}",
        own=own,
        longest=_LONGEST_COMMAND_MS,
    )
    for own, other in (("echo", "made"), ("made", "echo"))
]


def drop_echoed_changes(db: sqlite3.Connection, session_id: str) -> None:
    """Keep such a change only for the session that made it."""
    echoes = [
        (row,)
        for query in _QUERIES
        for row, echoed, made in db.execute(query, (session_id,))
        if not (echoed and made) or _changed_lines(echoed) & _changed_lines(made)
    ]
    db.executemany("DELETE FROM file_change WHERE rowid = ?", echoes)


def _changed_lines(diff: str) -> set[str]:
    return {"".join(line.split()) for line in diff.split("\n") if not line.startswith("@@")}
