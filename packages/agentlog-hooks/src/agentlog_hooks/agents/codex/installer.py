"""Codex CLI's hook settings. We only read the user's approvals: only the user may approve."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentlog_hooks.agents.codex import store
from agentlog_hooks.agents.codex.server_table import TomlServers
from agentlog_hooks.installing.client_settings import section, trust_first
from agentlog_hooks.installing.hook_command import hook_command, is_hook_command
from agentlog_hooks.installing.json_hooks import JsonHooks, group
from agentlog_hooks.installing.mcp_servers import HOME_VARIABLE, MCP_JSON, McpServer, ServerCommand
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.typed_json import parse_typed_json

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_HOOKS = ".codex/hooks.json"
_FEATURE_NAMES = ("hooks", "codex_hooks")
_DEFAULT_TIMEOUTS = {"session_end": 1, "interrupt": 1}
_DEFAULT_TIMEOUT = 600
_NEEDS_APPROVAL = (
    "its hooks need your approval: run codex here and trust them when asked, or with"
    " /hooks (codex exec skips them until then; agentlog sync imports what was missed)"
)

# Any change to an entry, even to a timeout, revokes every user's approval of that hook.
_HANDLER = {
    "type": "command",
    "command": hook_command("codex"),
    # On Windows the line goes to PowerShell or cmd, and this much means the same in both.
    "commandWindows": "agentlog hook codex",
}
_BACKGROUND = {**_HANDLER, "async": True}
_AFTER_CALL = {**_BACKGROUND, "command": hook_command("codex", per_call=True)}
# A headless client kills background hooks when it exits, so a thread's last one is awaited.
# It allows SessionEnd no more than this; the hook detaches long before.
_AWAITED = {**_HANDLER, "timeout": 3}
_ENTRIES = {
    "SessionStart": group(_BACKGROUND),
    # Awaited, so that the snapshot of the working tree is taken before the turn changes it.
    "UserPromptSubmit": group({**_HANDLER, "timeout": 10}),
    # A call's times include its wait for approval, during which the user may edit.
    "PermissionRequest": group(_BACKGROUND),
    # Any later hook reads the other calls from the transcript.
    "PostToolUse": group(_AFTER_CALL, "Bash|apply_patch"),
    # Notes the subagent as open, so that it is captured even if it is cut short.
    "SubagentStart": group(_BACKGROUND),
    "SubagentStop": group(_AWAITED),
    "Stop": group(_BACKGROUND),
    "Interrupt": group(_BACKGROUND),
    "SessionEnd": group(_AWAITED),
}


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    path, config_path = Path(checkout.root, _HOOKS), store.location(None) / "config.toml"
    try:
        config = tomllib.loads(config_path.read_text("utf-8-sig") if config_path.exists() else "")
    except (OSError, ValueError) as error:
        return [f"{config_path} cannot be read ({error}); mend it"]
    try:
        settings = parse_typed_json(path.read_bytes(), path) if path.is_file() else {}
    except ConfigError as error:
        return [str(error)]
    lines = []
    if foreign := sorted(settings.keys() - {"hooks", "description"}):
        lines.append(f'it ignores all of {_HOOKS} while that has "{foreign[0]}"; remove that key')
    features = section(config, "features")
    if switch := next((key for key in _FEATURE_NAMES if features.get(key) is False), None):
        lines.append(f"no hook runs while {config_path} has {switch} = false; remove that")
    projects = _by_path(section(config, "projects"))
    levels = (section(projects, _normalised(top)).get("trust_level") for top in checkout[:2])
    if "trusted" not in levels:
        lines.append(trust_first(checkout.top))
    states = set(_hook_states(config, path, settings))
    if "unapproved" in states:
        lines.append(_NEEDS_APPROVAL)
    if "disabled" in states:
        lines.append("some of agentlog's hooks are switched off; enable them with /hooks in codex")
    # A worktree gets the main checkout's hooks, but only if it has the folder, however empty.
    if not os.path.isdir(folder := os.path.join(checkout.top, os.path.dirname(_HOOKS))):
        lines.append(f"it loads no hooks in this worktree until you create the folder {folder}")
    return lines


def _hook_states(config: dict[str, Any], file: Path, settings: dict[str, Any]) -> Iterator[str]:
    """Yield `disabled` or `unapproved` for each of our hooks in a file that Codex will not run."""
    saved = _by_path(section(section(config, "hooks"), "state"))
    for name in section(settings, "hooks"):
        event = re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
        for position, entry in enumerate(_list(settings["hooks"], name)):
            for index, handler in enumerate(_list(entry, "hooks")):
                if isinstance(handler, dict) and is_hook_command(handler.get("command")):
                    state = section(saved, _normalised(f"{file}:{event}:{position}:{index}"))
                    if state.get("enabled") is False:
                        yield "disabled"
                    elif state.get("trusted_hash") != _hash(event, entry, handler):
                        yield "unapproved"


def _hash(event: str, entry: dict[str, Any], handler: dict[str, Any]) -> str:
    """Return what Codex saves on approving a hook: a digest of it with its defaults filled in."""
    handler = {"async": False, "timeout": _DEFAULT_TIMEOUTS.get(event, _DEFAULT_TIMEOUT), **handler}
    if (on_windows := handler.pop("commandWindows", None)) and os.name == "nt":
        handler["command"] = on_windows
    hook = {**entry, "event_name": event, "hooks": [handler]}
    text = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _list(parent: Any, key: str) -> list[Any]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, list) else []


def _by_path(table: dict[str, Any]) -> dict[str, Any]:
    return {_normalised(key): value for key, value in table.items()}


def _normalised(path: str) -> str:
    """On Windows the client saves paths in another case, or with the prefix for long ones."""
    return os.path.normcase(os.path.normpath(path.removeprefix("\\\\?\\")))


def _server_entry(command: ServerCommand) -> dict[str, Any]:
    # Codex gives a server only a few standard variables, and those that `env_vars` names.
    return {**MCP_JSON.entry(command), "env_vars": [HOME_VARIABLE]}


INSTALLER = JsonHooks(
    _HOOKS,
    _ENTRIES,
    _advice,
    lambda: store.location(None) / "hooks.json",
    user_advice=(_NEEDS_APPROVAL,),
)
MCP_SERVER = McpServer(".codex/config.toml", _server_entry, TomlServers())
