"""Session ids, and the ids of records that derive from others."""

from __future__ import annotations

import zlib

SHORT_ID_LENGTH = 8


def full_id(agent: str, native_id: str) -> str:
    """Return the id that names a session everywhere: `<agent>:<the agent's own id>`."""
    return f"{agent}:{native_id}"


def native_id(session_id: str) -> str:
    """Return the agent's own id from a full one."""
    return session_id.partition(":")[2]


def short_id(native: str, *, from_end: bool = False) -> str:
    """Return the id that lists show; `from_end` is for subagents and ids that start with a time."""
    return native[-SHORT_ID_LENGTH:] if from_end else native[:SHORT_ID_LENGTH]


def change_id(call_id: str, file: str) -> str:
    """Return the id of a call's change to a file, whichever record holds it."""
    # Not the path itself: ids are never redacted, and a file's name can hold a secret.
    return f"{call_id}:{zlib.crc32(file.encode('utf-8', 'replace')):08x}"
