"""Where logs live and what they are called."""

from __future__ import annotations

import os
import re
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

FOLDER = ".agentlog"
SESSIONS = "sessions"
CONFIG = "config.json"
LOCK = ".lock"
APPENDED = ".appended"
SUFFIX = ".jsonl"

_MAX_NAME_BYTES = 200
_STAMP = "%Y-%m-%d_%H%M%S%f"
_PIECE = r"\.piece\d{13}\.jsonl\Z"
_NAME = r"(\d{4}-\d\d-\d\d_\d{12})_(?:([^_]+)_)?(.+)\.jsonl"


class LogName(NamedTuple):
    """What a log's file name says. The two-part form has no agent."""

    started: datetime
    agent: str | None
    short_id: str


def repository_sessions(root: str | Path) -> Path:
    """Return the folder of a repository's logs."""
    return Path(root, FOLDER, SESSIONS)


def log_name(started: datetime, agent: str, short_id: str) -> str:
    """Return a log's file name. Whatever the ids hold, it has no path separator."""
    if started.tzinfo:
        started = started.astimezone(timezone.utc)
    agent, short_id = (re.sub(r"[^A-Za-z0-9-]", "-", part)[:64] for part in (agent, short_id))
    return f"{started.strftime(_STAMP)}_{agent}_{short_id}{SUFFIX}"


def piece_name(name: str, number: int) -> str:
    """Return the name of one piece of a log. Pieces sort by their number, after the log itself."""
    return f"{name.removesuffix(SUFFIX)}.piece{number:013}{SUFFIX}"


def whole_log_name(name: str) -> str:
    """Return the name of the log that a piece belongs to. Any other name stays as it is."""
    return re.sub(_PIECE, SUFFIX, name) if ".piece" in name else name


def is_piece(name: str) -> bool:
    return whole_log_name(name) != name


def is_log_name(name: str) -> bool:
    """Tell whether a file name has the form of a log's, with or without the agent."""
    return bool(re.fullmatch(_NAME, name))


def parse_log_name(name: str) -> LogName | None:
    """Read either form of file name; return None for any other name."""
    match = re.fullmatch(_NAME, whole_log_name(name))
    if not match:
        return None
    try:
        started = datetime.strptime(match[1], _STAMP).replace(tzinfo=timezone.utc)
    except ValueError:
        return None
    return LogName(started, match[2], match[3])


def list_logs(folder: str | Path) -> list[os.DirEntry[str]]:
    """Return the logs in a folder. Links are left out: a committed one could point anywhere."""
    try:
        with os.scandir(folder) as entries:
            return [
                entry
                for entry in entries
                if _is_usable(entry.name) and entry.is_file(follow_symlinks=False)
            ]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _is_usable(name: str) -> bool:
    """A name must be printable, and short enough that a temporary file can be named after it."""
    return name.endswith(SUFFIX) and name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES
