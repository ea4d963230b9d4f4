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
            session_id = record.session_id
            if not (session_id and session_id.startswith(f"{record.agent}:")):
                session_id = full_id(record.agent, session_id or record.session)
            return msgspec.structs.replace(record, session_id=session_id)
        first = first or record
    if first is None:
        return None
    name = parse_log_name(path.name)
    agent, short = (name.agent or "unknown", name.short_id) if name else ("unknown", path.stem)
    return SessionStart(t=first.t, agent=agent, session=short, session_id=full_id(agent, short))
