"""Cursor's hook settings."""

from __future__ import annotations

from agentlog_hooks.agents.cursor import store
from agentlog_hooks.agents.cursor.triggers import PHASES
from agentlog_hooks.installing.client_settings import start_elsewhere
from agentlog_hooks.installing.hook_command import command_for_both_shells
from agentlog_hooks.installing.json_hooks import JsonHooks
from agentlog_hooks.installing.mcp_servers import MCP_JSON
from agentlog_writer.home.checkouts import Checkout


def _entry(event: str) -> dict[str, str]:
    # The client awaits every hook. It may be gone right after the last, and take the shell with it.
    return {"command": command_for_both_shells("cursor", background=event != "sessionEnd")}


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    return [] if INSTALLER.installed(checkout.top) else [start_elsewhere(checkout.root)]


INSTALLER = JsonHooks(
    ".cursor/hooks.json",
    {event: _entry(event) for event in PHASES},
    _advice,
    lambda: store.location(None) / "hooks.json",
    required_keys={"version": 1},
)
MCP_SERVER = MCP_JSON._replace(file=".cursor/mcp.json")
