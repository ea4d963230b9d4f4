"""Our hooks in an agent's settings file, beside whatever else the user keeps there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from agentlog_hooks.installing._json_text import rewrite
from agentlog_hooks.installing.hook_command import is_hook_command
from agentlog_hooks.installing.hook_files import (
    refuse_committed_link,
    remove_hook_file,
    set_excluded,
)
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.typed_json import parse_typed_json

# An event's name, and the `{"matcher": ..., "hooks": [...]}` group that we add to it.
HookGroups = dict[str, dict[str, Any]]


class SettingsFile:
    """A file of the form `{"hooks": {EVENT: [{"hooks": [{"command": ...}]}]}}`."""

    def __init__(self, root: str, name: str) -> None:
        self._root, self.name = root, name
        self._path = Path(root, name)

    def read(self) -> dict[str, Any]:
        """Return the settings, or raise ConfigError if the file is not a JSON object."""
        return parse_typed_json(self._content(), self._path)

    def has_hooks(self) -> bool:
        # The bytes first: a broken file that holds none of ours is not our concern.
        if b"agentlog" not in self._content().replace(b"\0", b""):
            return False
        return any(_is_ours(group) for groups in self._hooks().values() for group in groups)

    def add_hooks(self, ours: HookGroups, *, shared: bool) -> None:
        """Make `ours` the only hooks of ours. Unless `shared`, git ignores a file we create."""
        hooks = self._hooks()
        # A group that is already right keeps its place: Codex ties its approval to that.
        merged = _without_ours(hooks, keep=ours)
        for event, group in ours.items():
            if group not in merged.setdefault(event, []):
                merged[event] = [*merged[event], group]
        is_new = not self._path.exists()
        if merged != hooks:
            self._write(merged)
        # Any other file of the user's is theirs to commit.
        if shared or is_new or ".local." in self.name:
            set_excluded(self._root, self.name, not shared)

    def remove_hooks(self) -> bool:
        """Remove our hooks, and an untracked file that held no more. Tell if there were any."""
        if not self.has_hooks():
            return False
        self._write(_without_ours(self._hooks(), keep={}))
        # Personal settings may have gained keys since, which must not surface in a commit.
        if not (self._path.exists() and ".local." in self.name):
            set_excluded(self._root, self.name, False)
        return True

    def _content(self) -> bytes:
        return self._path.read_bytes() if self._path.is_file() else b""

    def _hooks(self) -> dict[str, list[Any]]:
        hooks = self.read().get("hooks", {})
        if not (isinstance(hooks, dict) and all(isinstance(g, list) for g in hooks.values())):
            raise ConfigError(f'{self._path}: "hooks" must map each event to a list; mend it')
        return hooks

    def _write(self, hooks: dict[str, list[Any]]) -> None:
        refuse_committed_link(self._root, self.name)
        content, old = self._content(), self.read()
        new = {
            key: value for key, value in {**old, "hooks": hooks}.items() if hooks or key != "hooks"
        }
        encoding = json.detect_encoding(content)
        try:
            text = content.decode(encoding, "surrogateescape")
            text = rewrite(text if text.strip() else "{}\n", old, new)
            changed = text.encode(encoding, "surrogateescape")
            is_right = parse_typed_json(changed, self._path) == new
        except (ConfigError, LookupError, UnicodeError):
            is_right = False
        if not is_right:
            raise ConfigError(f"{self._path} is in a form we cannot edit safely; save it as JSON")
        is_ours_alone = text.strip() == "{}" and not self._path.is_symlink()
        if is_ours_alone and not try_git(self._root, "ls-files", "--", self.name):
            remove_hook_file(self._root, self.name)
        else:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path.resolve(), changed, 0o644)


def _handlers(group: Any) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_our_handler(handler: Any) -> bool:
    return isinstance(handler, dict) and is_hook_command(handler.get("command"))


def _is_ours(group: Any) -> bool:
    return any(map(_is_our_handler, _handlers(group)))


def _without_ours(hooks: dict[str, list[Any]], keep: HookGroups) -> dict[str, list[Any]]:
    """Drop our handlers, but for the groups in `keep`, and whatever that leaves empty."""
    remaining: dict[str, list[Any]] = {}
    for event, groups in hooks.items():
        kept = []
        for group in groups:
            if not _is_ours(group) or group == keep.get(event):
                kept.append(group)
            elif others := [h for h in _handlers(group) if not _is_our_handler(h)]:
                kept.append({**group, "hooks": others})
        if kept or not groups:
            remaining[event] = kept
    return remaining
