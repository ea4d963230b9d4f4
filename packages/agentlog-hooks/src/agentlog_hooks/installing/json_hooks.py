"""The installer for every agent whose hooks are entries in a JSON file.

Such a file has the form `{"hooks": {EVENT: [ENTRY, ...]}}`. For some agents an entry is a handler,
such as `{"command": ...}`. For others it is a group, `{"matcher": ..., "hooks": [HANDLER, ...]}`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agentlog_hooks.installing import hook_files
from agentlog_hooks.installing.hook_command import is_hook_command
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.git_excludes import set_excluded

_Entries = dict[str, list[Any]]
_COMMAND_KEYS = ("command", "bash", "powershell")


class JsonHooks(NamedTuple):
    """One agent's hooks, described as data. It provides the `Installer` protocol."""

    # Paths are relative to the repository.
    file: str
    # By event: the entry that we add.
    entries: Mapping[str, dict[str, Any]]
    advice: Callable[[Checkout, str], list[str]]
    # The file among the user's own settings, whose hooks run in every folder.
    user_file: Callable[[], Path]
    # Used unless the hooks are to be shared, if the agent has a file for personal settings.
    personal_file: str | None = None
    # What the agent requires at the top of the file, beside "hooks".
    required_keys: Mapping[str, Any] = {}
    # True if the agent reads every file in a folder, so that we have one to ourselves.
    is_own_file: bool = False
    # What the user must do before the hooks in `user_file` run.
    user_advice: tuple[str, ...] = ()

    def install(self, root: str, shared: bool) -> list[str]:
        """Replace our entries by today's. Unless `shared`, git ignores a file that we create."""
        name = self.file if shared else self.personal_file or self.file
        entries, is_new = _entries(Path(root, name)), not Path(root, name).exists()
        # An entry that is already right keeps its position, because Codex ties approval to that.
        merged = _without_ours(entries, keep=self.entries)
        for event, entry in self.entries.items():
            if entry not in merged.setdefault(event, []):
                merged[event] = [*merged[event], entry]
        if merged != entries:
            self._write(root, name, merged)
        # Any other file is the user's, who decides whether to commit it.
        if shared or is_new or name == self.personal_file or self.is_own_file:
            set_excluded(root, name, not shared)
        return [name]

    def uninstall(self, root: str) -> list[str]:
        """Remove our entries, and a file too if it is ours and has nothing else."""
        for name in (names := self.installed(root)):
            self._write(root, name, _without_ours(_entries(Path(root, name)), keep={}))
            # Personal settings may have gained keys since, which must not end up in a commit.
            if not (name == self.personal_file and Path(root, name).exists()):
                set_excluded(root, name, False)
        return names

    def installed(self, root: str) -> list[str]:
        names = filter(None, (self.personal_file, self.file))
        return [name for name in names if self._has_hooks(Path(root, name))]

    def for_user(self) -> tuple[JsonHooks, str]:
        path = self.user_file()
        hooks = self._replace(file=path.name, personal_file=None)
        return hooks._replace(advice=lambda *_: list(self.user_advice)), str(path.parent)

    def _has_hooks(self, path: Path) -> bool:
        # Look at the bytes first, because a broken file without our hooks is not our concern.
        if b"agentlog" not in hook_files.read(path).replace(b"\0", b""):
            return False
        try:
            return any(_is_ours(entry) for listed in _entries(path).values() for entry in listed)
        except ConfigError:
            # `init` reports it. The agent runs nothing from it, and nothing else is lost with it.
            if self.is_own_file:
                return False
            raise

    def _write(self, root: str, name: str, entries: _Entries) -> None:
        """Change the hooks, and keep whatever else the user has in the file."""
        old = hook_files.read_json(Path(root, name))
        # Gemini keeps switches such as "enabled" among the events.
        kept = {k: v for k, v in old.get("hooks", {}).items() if k in entries or type(v) is bool}
        new = {**self.required_keys, **old, "hooks": {**kept, **entries}}
        if not new["hooks"]:
            del new["hooks"]
        remove = self.is_own_file and not entries
        hook_files.write_json(root, name, new, remove=remove, empty=self.required_keys)


def group(handler: dict[str, Any], matcher: str | None = None) -> dict[str, Any]:
    """Return a group of one handler. `matcher` is a pattern for the tools that it runs after."""
    return {"matcher": matcher, "hooks": [handler]} if matcher else {"hooks": [handler]}


def _entries(path: Path) -> _Entries:
    entries = hook_files.read_json(path).get("hooks", {})
    values = entries.values() if isinstance(entries, dict) else [None]
    if not all(isinstance(value, (list, bool)) for value in values):
        raise ConfigError(f'{path}: "hooks" must map each event to a list; fix it')
    return {event: listed for event, listed in entries.items() if isinstance(listed, list)}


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
