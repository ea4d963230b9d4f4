"""Where Gemini CLI keeps its chats.

One session can have several files: the older document and the log that resuming made of it, the
stub that a resume leaves, and a log for each subagent in a folder named after the session.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 3

PROJECT_ROOT = ".project_root"
_HEADER_BYTES = 512
_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([^"\\]+)"')
# File names hold this much of the id.
_NAMED_CHARS = 8


def location(user_home: Path | None) -> Path:
    return data_folder(user_home, "", "GEMINI_CLI_HOME") / ".gemini"


def sources(user_home: Path | None) -> Iterator[Source]:
    folder = location(user_home)
    # The client writes under `.cache` while macOS sandboxes it.
    roots = (folder / "tmp", folder.parent / ".cache" / ".gemini" / "tmp")
    projects = [entry.path for root in roots for entry in listing(root)]
    # Moving from hashed folder names to readable ones, the client left a stale copy behind.
    projects.sort(key=lambda project: not os.path.exists(os.path.join(project, PROJECT_ROOT)))
    seen: set[str] = set()
    for project in projects:
        chats = os.path.join(project, "chats")
        for key, files in _by_session(_chat_files(chats)).items():
            if key not in seen:
                seen.add(key)
                yield _source(chats, key, files)


def find(locator: str) -> list[Source]:
    """The locator is `<chats folder>/<session id>`."""
    chats, key = os.path.split(locator)
    named = (path for path in _chat_files(chats) if key[:_NAMED_CHARS] in os.path.basename(path))
    files = _by_session(named).get(key)
    return [_source(chats, key, files)] if files else []


def files_of(source: Source) -> tuple[list[str], list[str]]:
    """Return a session's own files, oldest first, and those of its subagents."""
    files = [path for path in source.watch if path != source.path]
    own = [path for path in files if os.path.dirname(path) != source.path]
    return own, files[len(own) :]


def session_of(path: str) -> str | None:
    """Return the session id that a chat file starts with."""
    try:
        with open(path, "rb", buffering=0) as stream:
            found = _SESSION_ID.search(stream.read(_HEADER_BYTES))
    except OSError:
        return None
    return found[1].decode("utf-8", "replace") if found else None


def _source(chats: str, key: str, files: list[str]) -> Source:
    locator = os.path.join(chats, key)
    watched = (*files, *_chat_files(locator))
    return Source("gemini", key, locator, stamp(watched), (*watched, locator))


def _by_session(files: Iterable[str]) -> dict[str, list[str]]:
    sessions: dict[str, list[str]] = {}
    for path in files:
        sessions.setdefault(session_of(path) or Path(path).stem, []).append(path)
    return sessions


def _chat_files(folder: str) -> list[str]:
    return [entry.path for entry in listing(folder) if entry.name.endswith((".json", ".jsonl"))]
