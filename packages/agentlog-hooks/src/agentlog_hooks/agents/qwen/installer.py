"""Qwen Code's hook settings."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from agentlog_hooks.adapting.contracts import COMMON_PHASES
from agentlog_hooks.agents.qwen import store
from agentlog_hooks.installing.client_settings import (
    ALL_HOOKS_DISABLED,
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

_SETTINGS = ".qwen/settings.json"
# Any later hook reads the other calls from the chat file.
_AROUND_COMMANDS = ("PermissionRequest", "PostToolUse", "PostToolUseFailure")


def _entry(event: str) -> dict[str, Any]:
    # The client awaits every hook.
    command = command_for_both_shells("qwen", background=event in _AROUND_COMMANDS)
    handler = {"type": "command", "name": "agentlog", "command": command}
    return group(handler, "run_shell_command" if event in _AROUND_COMMANDS else None)


def _user_file() -> Path:
    return store.settings_folder() / "settings.json"


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    own, lines = read_client_settings(_user_file()), []
    if read_client_settings(_user_file(), Path(checkout.root, _SETTINGS)).get("disableAllHooks"):
        lines.append(ALL_HOOKS_DISABLED)
    if not INSTALLER.installed(cwd):
        lines.append(start_elsewhere(checkout.root))
    moved = os.environ.get("QWEN_CODE_TRUSTED_FOLDERS_PATH")
    trusted = Path(moved or store.settings_folder() / "trustedFolders.json")
    if not section(section(own, "security"), "folderTrust").get("enabled"):
        lines.append(
            f"it runs a project's hooks only if {_user_file()} has security.folderTrust.enabled,"
            " and you trust the folder; `agentlog init --global` needs neither"
        )
    elif not is_listed_as_trusted(checkout.root, trusted):
        lines.append(trust_first(checkout.root))
    return lines


_ENTRIES = {event: _entry(event) for event in (*COMMON_PHASES, *_AROUND_COMMANDS)}
INSTALLER = JsonHooks(_SETTINGS, _ENTRIES, _advice, _user_file)
MCP_SERVER = MCP_JSON._replace(file=_SETTINGS)
