"""Gemini CLI's hook settings."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from agentlog_hooks.agents.gemini import store
from agentlog_hooks.agents.gemini.triggers import PHASES
from agentlog_hooks.installing.client_settings import (
    is_listed_as_trusted,
    read_client_settings,
    section,
    start_elsewhere,
    trust_first,
)
from agentlog_hooks.installing.hook_command import command_for_both_shells
from agentlog_hooks.installing.json_hooks import JsonHooks, group
from agentlog_hooks.installing.mcp_servers import MCP_JSON
from agentlog_writer.home.checkouts import Checkout

# The client has no personal settings for a project.
_SETTINGS = ".gemini/settings.json"
_NAME = "agentlog"
_TIMEOUT_MS = 10_000


def _entry(event: str) -> dict[str, Any]:
    # The client awaits every hook. Any later one reads the other calls from the chat file.
    follows_call = event == "AfterTool"
    command = command_for_both_shells("gemini", background=follows_call)
    handler = {"type": "command", "name": _NAME, "command": command, "timeout": _TIMEOUT_MS}
    return group(handler, "run_shell_command" if follows_call else None)


def _user_file() -> Path:
    return store.location(None) / "settings.json"


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    own = read_client_settings(_user_file())
    project = read_client_settings(Path(checkout.root, _SETTINGS))
    switches = [section(settings, "hooksConfig") for settings in (own, project)]
    lines = []
    if {**switches[0], **switches[1]}.get("enabled") is False:
        lines.append('no hook runs while "hooksConfig" in its settings has "enabled": false')
    elif any(_NAME in (switch.get("disabled") or ()) for switch in switches):
        lines.append(f"its agentlog hooks are switched off; type /hooks enable {_NAME} in it")
    loads_here = bool(INSTALLER.installed(cwd))
    folder = cwd if loads_here else checkout.root
    if not loads_here and cwd != checkout.root:
        lines.append(start_elsewhere(checkout.root))
    if not _is_trusted(folder, own):
        lines.append(trust_first(folder))
    return lines


def _is_trusted(folder: str, settings: dict[str, Any]) -> bool:
    if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    if section(section(settings, "security"), "folderTrust").get("enabled") is False:
        return True
    moved = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    return is_listed_as_trusted(folder, Path(moved or store.location(None) / "trustedFolders.json"))


INSTALLER = JsonHooks(_SETTINGS, {event: _entry(event) for event in PHASES}, _advice, _user_file)
MCP_SERVER = MCP_JSON._replace(file=_SETTINGS)
