"""Where Qwen Code keeps its sessions: `projects/<folder>/chats/<id>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 1

SUFFIX = ".jsonl"
# Beside a chat: a line for each request, those that the client made for itself included.
TELEMETRY = ".telemetry.json"


def settings_folder(user_home: Path | None = None) -> Path:
    return data_folder(user_home, ".qwen", "QWEN_HOME")


def location(user_home: Path | None) -> Path:
    moved = None if user_home else os.environ.get("QWEN_RUNTIME_DIR")
    return Path(moved).expanduser() if moved else settings_folder(user_home)


def sources(user_home: Path | None) -> Iterator[Source]:
    for project in listing(location(user_home) / "projects"):
        chats = os.path.join(project.path, "chats")
        for entry in (*listing(chats), *listing(os.path.join(chats, "archive"))):
            yield from find(entry.path)


def find(locator: str) -> list[Source]:
    if not (locator.endswith(SUFFIX) and os.path.isfile(locator)):
        return []
    key = os.path.basename(locator).removesuffix(SUFFIX)
    folder = subagents_folder(locator, key)
    files = (locator, locator.removesuffix(SUFFIX) + TELEMETRY, *subagent_files(folder))
    return [Source("qwen", key, locator, stamp(files), (*files, folder))]


def subagents_folder(chat: str, session: str) -> str:
    project = chat.rpartition(f"{os.sep}chats{os.sep}")[0]
    return os.path.join(project, "subagents", os.path.basename(session))


def subagent_files(folder: str) -> list[str]:
    return [entry.path for entry in listing(folder) if entry.name.endswith(SUFFIX)]
