"""Where received logs came from. Each source has a folder of logs under the home folder."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Optional

from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, open_private

SOURCE_FILE = "source.json"
# This file grows by a byte with each change, so that a read need not look into any source.
_COUNTER = "changes"


class LogSource(NamedTuple):
    """An import, or one pulled ref. Two sources that differ in any field have separate folders."""

    name: str
    # The address of the person whose sessions these are.
    user: Optional[str] = None
    # The project that they were received in. It overrides what their headers say.
    project: Optional[str] = None
    # True for a backup of this user's own sessions, which may complete their logs here.
    is_backup: bool = False

    def folder(self, home: Home) -> Path:
        return home.received / file_key(json.dumps(self))


# Imported sessions that name no user, and were taken for this user's own.
ASSUMED_OWN = LogSource("import without a user", is_backup=True)


def load_source(folder: Path) -> LogSource:
    """Return the source of a folder's logs. If its file is damaged, nothing is known of it."""
    with suppress(DamagedStateError):
        if source := load_state(folder / SOURCE_FILE, LogSource):
            return source
    return LogSource("")


def source_folders(home: Home) -> list[Path]:
    """Return the folder of each source. One whose name starts with a dot is being deleted."""
    names = sorted(os.listdir(home.received)) if home.received.is_dir() else ()
    return [home.received / name for name in names if name != _COUNTER and name[0] != "."]


def all_sources(home: Home) -> list[LogSource]:
    return [load_source(folder) for folder in source_folders(home)]


def note_received_change(home: Home) -> None:
    with open(open_private(home.received / _COUNTER, os.O_APPEND), "ab", 0) as counter:
        counter.write(b".")


def received_digest(home: Home) -> str | None:
    """Return a text that differs once a source is added or removed, or its logs have changed."""
    try:
        modified = home.received.stat().st_mtime_ns
    except FileNotFoundError:
        return None
    counter = home.received / _COUNTER
    return f"{modified}:{counter.stat().st_size if counter.exists() else 0}"
