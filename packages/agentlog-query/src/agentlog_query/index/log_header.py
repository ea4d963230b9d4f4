"""Which session a log is of, and which repository that session is of."""

from __future__ import annotations

import os
import sqlite3
from itertools import islice
from pathlib import Path

import msgspec

from agentlog_format import SessionStart, read_log
from agentlog_format.ids import full_id
from agentlog_format.layout import home_folder, parse_log_name
from agentlog_format.times import to_ms
from agentlog_query.index.rows import SessionRow
from agentlog_writer.moves import all_moves, moved_path

# A header is the first record, unless a merge or an editor has put something before it.
_RECORDS_SEARCHED = 20


def read_header(path: Path) -> SessionStart | None:
    """Return a log's `session_start` with its full id, or what the file's name says instead."""
    first = None
    for record in islice(read_log(path), _RECORDS_SEARCHED):
        if isinstance(record, SessionStart):
            return with_full_id(record)
        first = first or record
    if first is None:
        return None
    name = parse_log_name(path.name)
    agent, short = (name.agent or "unknown", name.short_id) if name else ("unknown", path.stem)
    return SessionStart(t=first.t, agent=agent, session=short, session_id=full_id(agent, short))


def with_full_id(start: SessionStart) -> SessionStart:
    session_id = start.session_id
    if not (session_id and session_id.startswith(f"{start.agent}:")):
        session_id = full_id(start.agent, session_id or start.session)
    return msgspec.structs.replace(start, session_id=session_id)


def owning_repository(
    db: sqlite3.Connection, session: SessionRow, header: SessionStart, root: str | None
) -> str | None:
    """Return a session's repository, given one more log: of the one at `root`, or the home folder.

    A teammate's session belongs where its log is. But any log can claim any id, so one that was
    recorded in a folder of this machine stays there, out of reach of another repository's `prune`.
    """
    held, recorded_in = session.repo_root, header.root or header.cwd
    if root is None:
        is_here = recorded_in and recorded_in != held and os.path.isdir(recorded_in)
        return recorded_in if is_here else held
    if not held or Path(held).is_relative_to(root):
        return root
    rows = db.execute("SELECT path FROM log_file WHERE session_id = ?", (session.id,))
    paths = (home_folder() / stored for (stored,) in rows.fetchall())
    earlier = filter(None, (read_header(path) for path in paths if path.is_file()))
    homes = (moved_path(h.root or h.cwd or "", to_ms(h.t), all_moves()) for h in earlier)
    return held if held in homes and os.path.isdir(held) else root
