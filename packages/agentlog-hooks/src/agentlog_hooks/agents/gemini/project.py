"""What a chat file does not record: its working folder, and the session it was imported from."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentlog_format.ids import SHORT_ID_LENGTH, full_id
from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.folders import likely_folders
from agentlog_hooks.adapting.reading import Reading
from agentlog_hooks.agents.gemini.store import PROJECT_ROOT, session_of
from agentlog_hooks.agents.gemini.wire import Line, text_of

IMPORTED = "Imported session from "

_LONGEST_CHAIN = 20


class ImportedHistory(NamedTuple):
    """The messages older than `at_ms` were copied from the session `origin`."""

    at_ms: int
    origin: str


def working_folder(reading: Reading, chat: str) -> str | None:
    """Return the folder that a session was started in, or None if nothing shows it."""
    project = Path(chat).parent.parent
    with suppress(OSError):
        return (project / PROJECT_ROOT).read_text("utf-8-sig", "replace").strip() or None
    # Older clients name the project's folder by a hash of that path, and record nothing else.
    for folder in likely_folders(reading, chat):
        if hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest() == project.name:
            return folder
    return None


def imports_of(reading: Reading, note: Line, chat: str) -> list[ImportedHistory]:
    """Return where an imported session's history came from, following imports of imports."""
    imports: list[ImportedHistory] = []
    cwd = working_folder(reading, chat)
    for _ in range(_LONGEST_CHAIN):
        text = text_of(note.content)
        if not (note.type == "info" and note.timestamp and text.startswith(IMPORTED)):
            break
        path = os.path.join(cwd or "", text.removeprefix(IMPORTED))
        if not os.path.exists(path):
            # The home folder may have moved since.
            path = os.path.join(os.path.dirname(chat), os.path.basename(path))
        native = session_of(path)
        # The client may have deleted the file since, but its name ends with the short id.
        short = Path(path).stem[-SHORT_ID_LENGTH:]
        origin = full_id("gemini", native) if native else reading.logged_session(short, cwd)
        if origin:
            imports.append(ImportedHistory(to_ms(note.timestamp), origin))
        note = _first_message(path) if native else Line()
    return imports


def _first_message(path: str) -> Line:
    with open(path, "rb") as stream:
        second = b"".join(text for text, _ in islice(complete_lines(stream), 1, 2))
    return next(iter(LineDecoder[Line](Line).decode(second)), Line())
