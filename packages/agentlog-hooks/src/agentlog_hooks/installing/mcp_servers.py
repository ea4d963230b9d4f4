"""Registering `agentlog mcp` in an agent's settings for one repository."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from agentlog_hooks.installing import hook_files
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.git import is_ignored
from agentlog_writer.home.git_excludes import set_excluded

NAME = "agentlog"
HOME_VARIABLE = "AGENTLOG_HOME"
_OUR_PROGRAM = re.compile(r"(?:.*[/\\])?agentlog(?:\.exe)?")
_VARIABLE_KEYS = ("env", "environment")


class ServerCommand(NamedTuple):
    """How to start the server. The defaults work on any machine that has agentlog on PATH."""

    program: str = "agentlog"
    # The home folder, if it has been moved. Without one, the agent passes on its own variable.
    home: str | None = None

    def variables(self, key: str = "env") -> dict[str, Any]:
        return {key: {HOME_VARIABLE: self.home}} if self.home else {}


class ServerTable(Protocol):
    """Reads and changes our entry among the servers of one kind of settings file."""

    def read(self, path: Path) -> Any:
        """Return the entry, or None. Raise ConfigError if the file cannot be read."""

    def write(self, root: str, name: str, entry: dict[str, Any] | None) -> None:
        """Set or remove the entry, and keep all else in the file as it is."""


class JsonServers(NamedTuple):
    """Servers by name, in the object under `key`."""

    key: str = "mcpServers"
    # Keys that the agent adds to the file by itself, and that are no reason to keep the file.
    automatic_keys: tuple[str, ...] = ()

    def read(self, path: Path) -> Any:
        servers = hook_files.read_json(path).get(self.key, {})
        if not isinstance(servers, dict):
            raise ConfigError(f'{path}: "{self.key}" must be an object; fix it')
        return servers.get(NAME)

    def write(self, root: str, name: str, entry: dict[str, Any] | None) -> None:
        settings = hook_files.read_json(Path(root, name))
        servers = settings[self.key] = {**settings.get(self.key, {}), NAME: entry}
        if entry is None:
            del servers[NAME]
        if not servers:
            del settings[self.key]
        is_unused = settings.keys() <= set(self.automatic_keys) and is_ignored(root, name)
        hook_files.write_json(root, name, {} if is_unused else settings)


class McpServer(NamedTuple):
    """Where one agent looks for a repository's MCP servers, and the form that ours has there."""

    file: str
    entry: Callable[[ServerCommand], dict[str, Any]]
    table: ServerTable = JsonServers()

    def check(self, root: str) -> None:
        """Raise ConfigError if `install` would refuse the file."""
        hook_files.refuse_committed_link(root, self.file)
        self.table.read(Path(root, self.file))

    def install(self, root: str, on_this_machine: ServerCommand, *, shared: bool) -> ServerCommand:
        """Register the server, and return its command. Only a file that git ignores gets paths.

        An entry that starts it with other options, such as `--global`, is the user's and stays.
        """
        path = Path(root, self.file)
        old = self.table.read(path)
        if shared or not path.exists():
            set_excluded(root, self.file, not shared)
        command = on_this_machine if not shared and is_ignored(root, self.file) else ServerCommand()
        if old is None or _is_ours(old):
            new = _merged(old or {}, self.entry(command))
            if new != old:
                self.table.write(root, self.file, new)
        return command

    def is_installed(self, root: str) -> bool:
        path = Path(root, self.file)
        # A broken file that never names us is not our concern.
        is_named = NAME.encode() in hook_files.read(path).replace(b"\0", b"")
        return is_named and _is_ours(self.table.read(path))

    def uninstall(self, root: str) -> bool:
        """Remove our entry, and tell whether there was one."""
        if was_installed := self.is_installed(root):
            self.table.write(root, self.file, None)
            # What else the file has gained may be private, such as another server's token.
            if not Path(root, self.file).exists():
                set_excluded(root, self.file, False)
        return was_installed


def _is_ours(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    command = entry.get("command")
    if isinstance(command, list) and command:
        return command[1:] == ["mcp"] and bool(_OUR_PROGRAM.fullmatch(str(command[0])))
    return entry.get("args") == ["mcp"] and bool(_OUR_PROGRAM.fullmatch(str(command)))


def _merged(old: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """Keep what the user added to our entry, such as a timeout or a variable."""
    new = {**old, **ours}
    if isinstance(passed := old.get("env_vars"), list):
        new["env_vars"] = passed if HOME_VARIABLE in passed else [*passed, HOME_VARIABLE]
    for key in _VARIABLE_KEYS:
        if isinstance(given := old.get(key), dict):
            others = {name: value for name, value in given.items() if name != HOME_VARIABLE}
            new[key] = {**others, **ours.get(key, {})}
            if given and not new[key]:
                del new[key]
    return new


def _standard_entry(command: ServerCommand) -> dict[str, Any]:
    return {"command": command.program, "args": ["mcp"], **command.variables()}


# Claude Code and Copilot CLI read the same file.
MCP_JSON = McpServer(".mcp.json", _standard_entry)
