"""Where Cursor keeps its transcripts: `projects/<folder>/agent-transcripts/<id>/<id>.jsonl`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 1

SUFFIX = ".jsonl"
TRANSCRIPTS = "agent-transcripts"


def location(user_home: Path | None) -> Path:
    return data_folder(user_home, ".cursor", "CURSOR_CONFIG_DIR")


def project_name(folder: str) -> str:
    """Return the name that Cursor gives a workspace's folder of transcripts."""
    return re.sub("[^A-Za-z0-9]+", "-", folder).strip("-")


def transcript_of(workspace: str, session: str) -> str:
    folder = location(None) / "projects" / project_name(workspace) / TRANSCRIPTS / session
    return str(folder / f"{session}{SUFFIX}")


def sources(user_home: Path | None) -> Iterator[Source]:
    for project in listing(location(user_home) / "projects"):
        folder = os.path.join(project.path, TRANSCRIPTS)
        for key in dict.fromkeys(entry.name.removesuffix(SUFFIX) for entry in listing(folder)):
            yield from find(os.path.join(folder, key, key + SUFFIX))


def find(locator: str) -> list[Source]:
    # Earlier releases gave a session no folder of its own.
    places = (locator, os.path.dirname(locator) + SUFFIX)
    if not (path := next(filter(os.path.isfile, places), None)):
        return []
    files, key = (path, *subagent_files(path)), os.path.basename(path).removesuffix(SUFFIX)
    return [Source("cursor", key, path, stamp(files), (*files, _subagents_folder(path)))]


def subagent_files(transcript: str) -> list[str]:
    entries = listing(_subagents_folder(transcript))
    return [entry.path for entry in entries if entry.name.endswith(SUFFIX)]


def _subagents_folder(transcript: str) -> str:
    return os.path.join(os.path.dirname(transcript), "subagents")
