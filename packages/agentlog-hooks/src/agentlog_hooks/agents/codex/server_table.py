"""Our table among the MCP servers of Codex's `config.toml`. The rest of its text stays as it is."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from agentlog_hooks.installing import hook_files
from agentlog_hooks.installing.mcp_servers import NAME
from agentlog_writer.errors import ConfigError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_SERVERS = "mcp_servers"
# Our table or one below it, through its last line that is neither blank nor a comment.
_OUR_TABLE = re.compile(
    rf"""(?mx) (?:^\r?\n)? ^[ \t]* \[ [ \t]* {_SERVERS} \. ["']?{NAME}["']? [ \t]* [.\]] .* \n?
    (?: (?:[ \t]* (?:\#.*)? \r?\n)* [ \t]* [^\s\[\#] .* \n? )*"""
)


class TomlServers:
    def read(self, path: Path) -> Any:
        return _parse(hook_files.read(path), path)[_SERVERS].get(NAME)

    def write(self, root: str, name: str, entry: dict[str, Any] | None) -> None:
        hook_files.refuse_committed_link(root, name)
        content = hook_files.read(path := Path(root, name))
        wanted, text = _parse(content, path), _OUR_TABLE.sub("", content.decode())
        wanted[_SERVERS].pop(NAME, None)
        if entry is not None:
            wanted[_SERVERS][NAME] = entry
            lines = [f"[{_SERVERS}.{NAME}]", *(_pair(*item) for item in entry.items()), ""]
            gap = [] if not text else [""] if text.endswith("\n") else ["", ""]
            text += ("\r\n" if "\r\n" in text else "\n").join(gap + lines)
        try:
            is_right = _parse(text.encode(), path) == wanted
        except (ConfigError, UnicodeError):
            is_right = False
        if not is_right:
            raise ConfigError(
                f"{path} is in a form we cannot edit safely;"
                f" give each server a table of its own, such as [{_SERVERS}.{NAME}]"
            )
        hook_files.write(root, name, text.encode(), is_empty=not text.strip())


def _parse(content: bytes, path: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = {_SERVERS: {}, **tomllib.loads(content.decode("utf-8-sig"))}
    except ValueError as error:
        raise ConfigError(f"{path} cannot be read ({error}); fix it") from None
    if not isinstance(settings[_SERVERS], dict):
        raise ConfigError(f"{path}: {_SERVERS} must be a table; fix it")
    return settings


def _pair(key: str, value: Any) -> str:
    """JSON spells strings, numbers, booleans and lists of them as TOML does."""
    key = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
    if isinstance(value, dict):
        return f"{key} = {{ {', '.join(_pair(*item) for item in value.items())} }}"
    return f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"
