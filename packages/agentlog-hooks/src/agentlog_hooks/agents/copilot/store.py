"""Where Copilot CLI keeps its transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import stamp

PARSER_VERSION = 3

WORKSPACE = "workspace.yaml"
_EVENTS = "events.jsonl"


def location(user_home: Path | None) -> Path:
    return data_folder(user_home, ".copilot", "COPILOT_HOME")


def transcript_of(session: str) -> str:
    return str(location(None) / "session-state" / session / _EVENTS)


def sources(user_home: Path | None) -> Iterator[Source]:
    folder = location(user_home) / "session-state"
    for path in sorted(folder.glob(f"*/{_EVENTS}")):
        yield from find(str(path))
    # Early releases kept a session in one file, and moved it into a folder on resume.
    for path in sorted(folder.glob("*.jsonl")):
        if not (folder / path.stem / _EVENTS).exists():
            yield Source("copilot", path.stem, str(path), stamp([str(path)]), (str(path),))


def find(locator: str) -> list[Source]:
    if not os.path.isfile(locator):
        return []
    folder = os.path.dirname(locator)
    files = (locator, os.path.join(folder, WORKSPACE))
    return [Source("copilot", os.path.basename(folder), locator, stamp(files), files)]
