"""Reading a chat's file: a log of changes to one document or, formerly, the document itself."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Optional, Union
from urllib.parse import unquote, urlsplit

from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_hooks.adapting.wire import Wire, field_of
from agentlog_hooks.installing.client_settings import read_client_settings

_WHOLE, _SET, _APPEND, _DELETE = range(4)


class _Change(Wire):
    kind: int
    # The path to a value, the new value, and the length to which a list is cut before it grows.
    k: list[Union[str, int]] = []  # noqa: RUF012
    v: Any = None
    i: Optional[int] = None


class Chat(NamedTuple):
    document: Any
    # Each prompt with its response, as stored. Those that the user has undone are included.
    turns: list[Any]
    damaged_lines: int


def read_chat(path: str) -> Chat:
    root: dict[str, Any] = {}
    turns: dict[str, Any] = {}
    decoder = LineDecoder[_Change](_Change)
    for change in (change for line in _lines(path) for change in decoder.decode(line)):
        try:
            _apply(change, root)
            # A longer path changes a turn in place.
            if change.k[:1] in ([], ["requests"]) and len(change.k) < 3:
                turns.update((turn["requestId"], turn) for turn in root["chat"]["requests"])
        except (AttributeError, LookupError, TypeError):
            decoder.damaged += 1
    return Chat(root.get("chat"), list(turns.values()), decoder.damaged)


def _lines(path: str) -> Iterator[bytes]:
    with suppress(FileNotFoundError), open(path, "rb") as stream:
        if path.endswith(".json"):
            yield b'{"kind":0,"v":%s}' % stream.read().removeprefix(codecs.BOM_UTF8)
        else:
            yield from (line for line, _ in complete_lines(stream))


def _apply(change: _Change, root: dict[str, Any]) -> None:
    parent: Any = root
    *steps, last = ("chat", *change.k)
    for step in steps:
        parent = parent[step]
    if change.kind in (_WHOLE, _SET):
        parent[last] = change.v
    elif change.kind == _APPEND:
        items = parent[last] = parent.get(last) or []
        items[len(items) if change.i is None else change.i :] = change.v or []
    elif change.kind == _DELETE:
        parent.pop(last, None)
    else:
        raise LookupError


def workspace_folder(chat_path: str) -> Optional[str]:
    """Return the folder of a chat's window; of a workspace with several, the first."""
    opened = read_client_settings(Path(chat_path).parent.parent / "workspace.json")
    if not (workspace := path_of(opened.get("workspace"))):
        return path_of(opened.get("folder"))
    is_share = workspace.startswith("//")
    folders = None if is_share else read_client_settings(Path(workspace)).get("folders")
    first = field_of(folders[0], "path") if isinstance(folders, list) and folders else None
    return str(Path(workspace).parent / first) if isinstance(first, str) else None


def path_of(address: Any) -> Optional[str]:
    """Return the path in a URI, given as text or as an object. A remote one is its machine's."""
    if isinstance(address, str):
        address = {"path": unquote(urlsplit(address).path)}
    path = field_of(address, "path")
    return re.sub("^/(?=[A-Za-z]:)", "", path) if path and isinstance(path, str) else None
