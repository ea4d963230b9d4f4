"""Where VS Code keeps its chats: `workspaceStorage/<hash>/chatSessions/<id>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import listing, stamp

PARSER_VERSION = 1

CHATS = "chatSessions"
_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
_SERVERS = (".vscode-server", ".vscode-server-insiders")


def location(user_home: Path | None) -> Path:
    folders = _user_folders(user_home)
    return next(filter(os.path.isdir, folders), folders[0])


def _user_folders(user_home: Path | None) -> list[Path]:
    """Every system's places are tried, since `user_home` may be from another one."""
    home = user_home or Path.home()
    settings = (
        data_folder(user_home, ".config", "XDG_CONFIG_HOME"),
        home / "Library" / "Application Support",
        data_folder(user_home, "AppData/Roaming", "APPDATA"),
    )
    editions = [folder / edition for folder in settings for edition in _EDITIONS]
    return [folder / "User" for folder in (*editions, *(home / s / "data" for s in _SERVERS))]


def sources(user_home: Path | None) -> Iterator[Source]:
    for user in filter(os.path.isdir, _user_folders(user_home)):
        folders = [os.path.join(each.path, CHATS) for each in listing(user / "workspaceStorage")]
        for folder in (*folders, str(user / "globalStorage" / "emptyWindowChatSessions")):
            for key in dict.fromkeys(entry.name.partition(".")[0] for entry in listing(folder)):
                yield from find(os.path.join(folder, f"{key}.jsonl"))


def find(locator: str) -> list[Source]:
    # Earlier releases wrote one document, which stays behind when a later one opens the chat.
    if not (path := next(filter(os.path.isfile, (locator, locator.removesuffix("l"))), None)):
        return []
    return [Source("vscode", Path(path).stem, path, stamp([path]), (locator, path))]
