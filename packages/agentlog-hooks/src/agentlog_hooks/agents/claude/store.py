"""Where Claude Code keeps its transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 3

SUFFIX = ".jsonl"
SIDE_REQUESTS = "calls.jsonl.record"


def location(user_home: Path | None) -> Path:
    return data_folder(user_home, ".claude", "CLAUDE_CONFIG_DIR")


def sources(user_home: Path | None) -> Iterator[Source]:
    for project in listing(location(user_home) / "projects"):
        entries = listing(project.path)
        names = {entry.name for entry in entries}
        for entry in entries:
            if entry.name.endswith(SUFFIX):
                yield _source(entry.path, has_folder=entry.name.removesuffix(SUFFIX) in names)
            elif entry.name + SUFFIX not in names and side_files(entry.path + SUFFIX):
                # Subagents that have outlived their parent's transcript.
                yield _source(entry.path + SUFFIX)


def find(locator: str) -> list[Source]:
    if os.path.isfile(locator):
        return [_source(locator)]
    # Entering a worktree moves the transcript to another project's folder.
    project, name = os.path.split(locator)
    moved = (os.path.join(other.path, name) for other in listing(os.path.dirname(project)))
    return [_source(path) for path in moved if os.path.isfile(path)][:1]


def side_files(transcript: str) -> list[str]:
    """Return the transcripts of a session's subagents, and of the client's own requests."""
    return sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(_subagents_folder(transcript))
        for name in names
        if name.endswith(SUFFIX) or name == SIDE_REQUESTS
    )


def _subagents_folder(transcript: str) -> str:
    # Not `os.path.join`, which is slow enough to show in a sync of thousands of sessions.
    return f"{transcript.removesuffix(SUFFIX)}{os.sep}subagents"


def _source(path: str, *, has_folder: bool = True) -> Source:
    files = (path, *side_files(path)) if has_folder else (path,)
    key = os.path.basename(path).removesuffix(SUFFIX)
    return Source("claude", key, path, stamp(files), (*files, _subagents_folder(path)))
