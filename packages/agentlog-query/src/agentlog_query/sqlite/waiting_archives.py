"""The archives among the logs that have yet to be imported."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import log_folders
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, open_private


def waiting_archives(warehouse: Database, root: str | None = None) -> list[Path]:
    """Return those of the home folder, and of one repository or of all."""
    waiting = []
    for folder in log_folders(warehouse.home, root):
        for name in warehouse.listed(folder.archives_state_name):
            with suppress(OSError):
                if not _marker(warehouse.home, folder.written / name).exists():
                    waiting.append(folder.written / name)
    return waiting


def note_imported(home: Home, archive: Path) -> None:
    """Record that a file needs no import, until it changes."""
    os.close(open_private(_marker(home, archive)))


def _marker(home: Home, archive: Path) -> Path:
    status = archive.stat()
    return home.imported / file_key(f"{archive.name} {status.st_size} {status.st_mtime_ns}")
