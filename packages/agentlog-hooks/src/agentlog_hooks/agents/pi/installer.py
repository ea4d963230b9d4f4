"""Our extension in a repository's `.pi` folder."""

from __future__ import annotations

from pathlib import Path

from agentlog_hooks.agents.pi import store
from agentlog_hooks.installing.client_settings import (
    read_client_settings,
    resolves_within,
    start_elsewhere,
    trust_first,
)
from agentlog_hooks.installing.mcp_servers import MCP_JSON
from agentlog_hooks.installing.script_hooks import ScriptHooks
from agentlog_writer.home.checkouts import Checkout


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    own = store.settings_folder()
    decisions = read_client_settings(own / "trust.json")
    # The decision for the nearest folder holds.
    nearest = max((f for f in decisions if resolves_within(checkout.top, f)), key=len, default="")
    by_default = read_client_settings(own / "settings.json").get("defaultProjectTrust") == "always"
    lines = [] if cwd == checkout.top else [start_elsewhere(checkout.top)]
    return lines if decisions.get(nearest, by_default) else [*lines, trust_first(checkout.top)]


INSTALLER = ScriptHooks(
    ".pi/extensions",
    ["agentlog.js"],
    lambda name: Path(__file__).with_name("extension.js").read_bytes(),
    _advice,
    lambda: store.settings_folder() / "extensions",
)
MCP_SERVER = MCP_JSON._replace(file=".pi/mcp.json")
