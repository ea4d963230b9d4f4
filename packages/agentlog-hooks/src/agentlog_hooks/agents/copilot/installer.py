"""Copilot CLI's hooks. It reads every file in a folder, so ours have a file to themselves."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_hooks.agents.copilot import store
from agentlog_hooks.agents.copilot.triggers import PHASES
from agentlog_hooks.installing.client_settings import (
    ALL_HOOKS_DISABLED,
    read_client_settings,
    resolves_within,
    start_elsewhere,
    trust_first,
)
from agentlog_hooks.installing.hook_command import hook_command, powershell_command
from agentlog_hooks.installing.json_hooks import JsonHooks
from agentlog_hooks.installing.mcp_servers import MCP_JSON
from agentlog_writer.home.checkouts import Checkout

_TIMEOUT_SECONDS = 10


def _entry(event: str) -> dict[str, object]:
    # The client awaits every hook. Any later one reads the other calls from the transcript.
    follows_call = event == "postToolUse"
    return {
        "type": "command",
        **({"matcher": "bash|powershell"} if follows_call else {}),
        "bash": hook_command("copilot", event, background=follows_call),
        "powershell": powershell_command("copilot", event),
        "timeoutSec": _TIMEOUT_SECONDS,
    }


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    own = store.location(None)
    settings = read_client_settings(
        own / "config.json",
        own / "settings.json",
        Path(checkout.top, ".github/copilot/settings.json"),
        Path(checkout.top, ".github/copilot/settings.local.json"),
    )
    lines = []
    if settings.get("disableAllHooks"):
        lines.append(ALL_HOOKS_DISABLED)
    if checkout.top != checkout.root and not INSTALLER.installed(checkout.top):
        lines.append(start_elsewhere(checkout.root))
    trusted = read_client_settings(own / "config.json").get("trustedFolders")
    is_trusted = isinstance(trusted, list) and any(resolves_within(cwd, str(f)) for f in trusted)
    if not is_trusted and os.environ.get("COPILOT_ALLOW_ALL") != "true":
        lines.append(trust_first(checkout.top))
    return lines


INSTALLER = JsonHooks(
    ".github/hooks/agentlog.json",
    {event: _entry(event) for event in PHASES},
    _advice,
    lambda: store.location(None) / "hooks" / "agentlog.json",
    required_keys={"version": 1},
    is_own_file=True,
)
MCP_SERVER = MCP_JSON
