"""Where Cline keeps its sessions: a folder each, with a file of messages for every agent in it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 1

MESSAGES = ".messages.json"


def settings_folder(user_home: Path | None = None) -> Path:
    return data_folder(user_home, ".cline", "CLINE_DIR")


def location(user_home: Path | None) -> Path:
    variables = {} if user_home else os.environ
    data = variables.get("CLINE_DATA_DIR") or settings_folder(user_home) / "data"
    return Path(variables.get("CLINE_SESSION_DATA_DIR") or Path(data, "sessions"))


def messages_of(session: str) -> str:
    return str(location(None) / session / f"{session}{MESSAGES}")


def sources(user_home: Path | None) -> Iterator[Source]:
    for folder in listing(location(user_home)):
        yield from find(os.path.join(folder.path, folder.name + MESSAGES))


def find(locator: str) -> list[Source]:
    if not os.path.isfile(locator):
        return []
    folder = os.path.dirname(locator)
    files = [entry.path for entry in listing(folder) if entry.name.endswith(".json")]
    return [Source("cline", os.path.basename(folder), locator, stamp(files), (*files, folder))]
