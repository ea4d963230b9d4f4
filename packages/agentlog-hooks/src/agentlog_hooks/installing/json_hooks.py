"""The installer for every agent whose hooks are entries in a JSON file.

Such a file has the form `{"hooks": {EVENT: [ENTRY, ...]}}`. For some agents an entry is a handler,
such as `{"command": ...}`. For others it is a group, `{"matcher": ..., "hooks": [HANDLER, ...]}`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agentlog_hooks.installing._json_text import rewrite
from agentlog_hooks.installing.hook_command import is_hook_command
from agentlog_hooks.installing.hook_files import (
    refuse_committed_link,
    remove_hook_file,
    set_excluded,
)
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.typed_json import parse_typed_json

_Entries = dict[str, list[Any]]
_COMMAND_KEYS = ("command", "bash", "powershell")


class JsonHooks(NamedTuple):
    """One agent's hooks, described as data. It provides the `Installer` protocol."""

    # Paths are relative to the repository.
    file: str
    # By event: the entry that we add.
    entries: Mapping[str, dict[str, Any]]
    advice: Callable[[Checkout, str], list[str]]
    # Used unless the hooks are to be shared, if the agent has a file for personal settings.
    personal_file: str | None = None
    # What the agent requires at the top of the file, beside "hooks".
    required_keys: Mapping[str, Any] = {}
    # True if the agent reads every file in a folder, so that we have one to ourselves.
    is_own_file: bool = False

    def install(self, root: str, shared: bool) -> list[str]:
        name = self.file if shared else self.personal_file or self.file
        _SettingsFile(self, root, name).add_hooks(shared=shared)
        return [name]

    def uninstall(self, root: str) -> list[str]:
        names = self.installed(root)
        for name in names:
            _SettingsFile(self, root, name).remove_hooks()
        return names

    def installed(self, root: str) -> list[str]:
        names = filter(None, (self.personal_file, self.file))
        return [name for name in names if _SettingsFile(self, root, name).has_hooks()]


def group(handler: dict[str, Any], matcher: str | None = None) -> dict[str, Any]:
    """Return a group of one handler. `matcher` is a pattern for the tools that it runs after."""
    return {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}


class _SettingsFile:
    """Edits our entries in one file, and keeps whatever else the user has there."""

    def __init__(self, hooks: JsonHooks, root: str, name: str) -> None:
        self._ours, self._root, self._name = hooks, root, name
        self._path = Path(root, name)
        self._content = self._path.read_bytes() if self._path.is_file() else b""
        self._is_personal = name == hooks.personal_file

    def has_hooks(self) -> bool:
        # Look at the bytes first, because a broken file without our hooks is not our concern.
        if b"agentlog" not in self._content.replace(b"\0", b""):
            return False
        try:
            entries = self._entries()
        except ConfigError:
            # `init` reports it. The agent runs nothing from it, and nothing else is lost with it.
            if self._ours.is_own_file:
                return False
            raise
        return any(_is_ours(entry) for listed in entries.values() for entry in listed)

    def add_hooks(self, *, shared: bool) -> None:
        """Replace our entries by today's. Unless `shared`, git ignores a file that we create."""
        entries = self._entries()
        # An entry that is already right keeps its position, because Codex ties approval to that.
        merged = _without_ours(entries, keep=self._ours.entries)
        for event, entry in self._ours.entries.items():
            if entry not in merged.setdefault(event, []):
                merged[event] = [*merged[event], entry]
        is_new = not self._path.exists()
        if merged != entries:
            self._write(merged)
        # Any other file is the user's, who decides whether to commit it.
        if shared or is_new or self._is_personal or self._ours.is_own_file:
            set_excluded(self._root, self._name, not shared)

    def remove_hooks(self) -> None:
        """Remove our entries, and the file too if it is ours and has nothing else."""
        self._write(_without_ours(self._entries(), keep={}))
        # Personal settings may have gained keys since, which must not end up in a commit.
        if not (self._is_personal and self._path.exists()):
            set_excluded(self._root, self._name, False)

    def _entries(self) -> _Entries:
        entries = parse_typed_json(self._content, self._path).get("hooks", {})
        if not (isinstance(entries, dict) and all(isinstance(e, list) for e in entries.values())):
            raise ConfigError(f'{self._path}: "hooks" must map each event to a list; fix it')
        return entries

    def _write(self, entries: _Entries) -> None:
        refuse_committed_link(self._root, self._name)
        old = parse_typed_json(self._content, self._path)
        new = {**self._ours.required_keys, **old, "hooks": entries}
        if not entries:
            del new["hooks"]
        encoding = json.detect_encoding(self._content)
        try:
            text = self._content.decode(encoding, "surrogateescape")
            text = rewrite(text if text.strip() else "{}\n", old, new)
            changed = text.encode(encoding, "surrogateescape")
            is_right = parse_typed_json(changed, self._path) == new
        except (ConfigError, LookupError, UnicodeError):
            is_right = False
        if not is_right:
            raise ConfigError(f"{self._path} is in a form we cannot edit safely; save it as JSON")
        is_empty = text.strip() == "{}" and not self._path.is_symlink()
        if (self._ours.is_own_file and not entries) or (is_empty and not self._is_tracked()):
            remove_hook_file(self._root, self._name)
        else:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path.resolve(), changed, 0o644)

    def _is_tracked(self) -> bool:
        return bool(try_git(self._root, "ls-files", "--", self._name))


def _handlers(entry: Any) -> list[Any]:
    """Return the handlers of a group, or else the entry itself."""
    handlers = entry.get("hooks") if isinstance(entry, dict) else None
    return handlers if isinstance(handlers, list) else [entry]


def _is_our_handler(handler: Any) -> bool:
    commands = map(handler.get, _COMMAND_KEYS) if isinstance(handler, dict) else ()
    return any(map(is_hook_command, commands))


def _is_ours(entry: Any) -> bool:
    return any(map(_is_our_handler, _handlers(entry)))


def _without_ours(entries: _Entries, keep: Mapping[str, object]) -> _Entries:
    """Drop our handlers, except for the entries in `keep`, and whatever that leaves empty."""
    remaining: _Entries = {}
    for event, listed in entries.items():
        kept = []
        for entry in listed:
            if not _is_ours(entry) or entry == keep.get(event):
                kept.append(entry)
            elif others := [h for h in _handlers(entry) if not _is_our_handler(h)]:
                kept.append({**entry, "hooks": others})
        if kept or not listed:
            remaining[event] = kept
    return remaining
