"""What a chat file only hints at: the folder it ran in, and the session it was imported from."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentlog_format import SessionStart, read_log
from agentlog_format.ids import SHORT_ID_LENGTH, full_id
from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_format.layout import list_logs
from agentlog_format.times import to_ms
from agentlog_hooks.agents.gemini.store import PROJECT_ROOT, session_of
from agentlog_hooks.agents.gemini.wire import Line, text_of
from agentlog_writer.appending.places import open_place
from agentlog_writer.home import Home
from agentlog_writer.home.repositories import all_repositories

IMPORTED = "Imported session from "

_PATH_ARGUMENT = re.compile(rb'(?:path|Path)"\s*:\s*("(?:[^"\\]|\\.){1,1000}")')
_SEARCHED_BYTES = 1 << 20
_LONGEST_CHAIN = 20


class Import(NamedTuple):
    """What is older than `at_ms` was copied from `origin`."""

    at_ms: int
    origin: str


def working_folder(home: Home, chat: str) -> str | None:
    """Return the folder that a session was started in, if that can be told."""
    project = Path(chat).parent.parent
    with suppress(OSError):
        return (project / PROJECT_ROOT).read_text("utf-8-sig", "replace").strip() or None
    # Older clients name the project's folder by a hash of that path, and record nothing else.
    for folder in _likely_folders(home, chat):
        if hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest() == project.name:
            return folder
    return None


def _likely_folders(home: Home, chat: str) -> Iterator[str]:
    yield from (repository.root for repository in all_repositories(home))
    with open(chat, "rb") as stream:
        quoted = set(_PATH_ARGUMENT.findall(stream.read(_SEARCHED_BYTES)))
    for text in quoted:
        with suppress(ValueError):
            path = json.loads(text)
            yield path
            yield from (path[: separator.start()] for separator in re.finditer(r"[/\\]", path))


def imports_of(home: Home, note: Line, chat: str) -> list[Import]:
    """Return where an imported session's history came from, following imports of imports."""
    imports: list[Import] = []
    cwd = working_folder(home, chat)
    for _ in range(_LONGEST_CHAIN):
        text = text_of(note.content)
        if not (note.type == "info" and note.timestamp and text.startswith(IMPORTED)):
            break
        path = os.path.join(cwd or "", text.removeprefix(IMPORTED))
        if not os.path.exists(path):
            # The home folder may have moved since.
            path = os.path.join(os.path.dirname(chat), os.path.basename(path))
        native = session_of(path)
        origin = full_id("gemini", native) if native else _logged_as(home, path, cwd)
        if origin:
            imports.append(Import(to_ms(note.timestamp), origin))
        note = _first_message(path) if native else Line()
    return imports


def _first_message(path: str) -> Line:
    with open(path, "rb") as stream:
        second = b"".join(text for text, _ in islice(complete_lines(stream), 1, 2))
    return next(iter(LineDecoder[Line](Line).decode(second)), Line())


def _logged_as(home: Home, path: str, cwd: str | None) -> str | None:
    """The client may have deleted the file since, but its name ends as our log's does."""
    ending = f"_gemini_{Path(path).stem[-SHORT_ID_LENGTH:]}.jsonl"
    for folder in open_place(home, cwd).log_folders():
        for log in list_logs(folder):
            start = next(iter(read_log(log.path)), None) if log.name.endswith(ending) else None
            if isinstance(start, SessionStart):
                return start.session_id
    return None
