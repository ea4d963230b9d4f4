"""Which session a log is of."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

import msgspec

from agentlog_format import SessionStart, read_log
from agentlog_format.ids import full_id
from agentlog_format.layout import parse_log_name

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
