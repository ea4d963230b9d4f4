"""A session's folder. Cursor records only its name, with a dash for anything but a letter."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentlog_hooks.adapting.folders import likely_folders
from agentlog_hooks.adapting.reading import Reading
from agentlog_hooks.adapting.stamps import listing
from agentlog_hooks.agents.cursor.store import TRANSCRIPTS, project_name
from agentlog_hooks.installing.client_settings import read_client_settings


def working_folder(reading: Reading, transcript: str) -> str | None:
    """Return None if nothing shows the folder, or if two folders on this disk have that name."""
    project = Path(transcript.rpartition(TRANSCRIPTS)[0])
    trusted = read_client_settings(project / ".workspace-trusted").get("workspacePath")
    if isinstance(trusted, str):
        return trusted
    name = project.name.lower()
    likely = {f for f in likely_folders(reading, transcript) if _name_of(f) == name}
    found = {folder.rstrip("/\\") for folder in likely} or set(_on_disk(name))
    return found.pop() if len(found) == 1 else None


def _name_of(folder: str) -> str:
    """Cursor is not consistent in the case of a drive's letter."""
    return project_name(folder).lower()


def _on_disk(name: str, top: str = "") -> Iterator[str]:
    top = top or (f"{name[:1].upper()}:\\" if os.name == "nt" else "/")
    with suppress(OSError):
        for entry in listing(top):
            own = _name_of(entry.path)
            if own != _name_of(top) and f"{name}-".startswith(f"{own}-") and entry.is_dir():
                yield from [entry.path] if own == name else _on_disk(name, entry.path)
