"""Where Pi keeps its sessions: one file each, named `<time>_<id>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp
from agentlog_hooks.installing.client_settings import read_client_settings

PARSER_VERSION = 1

_SUFFIX = ".jsonl"


def settings_folder(user_home: Path | None = None) -> Path:
    return data_folder(user_home, ".pi/agent", "PI_CODING_AGENT_DIR")


def location(user_home: Path | None) -> Path:
    if user_home is None:
        moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
        moved = moved or read_client_settings(settings_folder() / "settings.json").get("sessionDir")
        # A relative one lies in each project, where only hooks find it.
        if isinstance(moved, str) and Path(moved).expanduser().is_absolute():
            return Path(moved).expanduser()
    return settings_folder(user_home) / "sessions"


def sources(user_home: Path | None) -> Iterator[Source]:
    # The default folder has one for each project. Any other holds the files itself.
    for folder in dict.fromkeys((settings_folder(user_home) / "sessions", location(user_home))):
        for entry in listing(folder):
            for file in listing(entry.path) or [entry]:
                yield from find(file.path)


def find(locator: str) -> list[Source]:
    if not (locator.endswith(_SUFFIX) and os.path.isfile(locator)):
        return []
    return [Source("pi", session_of(locator), locator, stamp([locator]), (locator,))]


def file_name(path: str) -> str:
    """Return the last part of a path, which may have been written on Windows."""
    return path.replace("\\", "/").rpartition("/")[2]


def session_of(path: str) -> str:
    return file_name(path).removesuffix(_SUFFIX).split("_", 1)[-1]
