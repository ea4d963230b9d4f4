"""Registering the MCP server with a repository's agents, and removing it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agentlog_hooks.agents import AGENTS, Agent
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

if TYPE_CHECKING:
    from agentlog_hooks.installing.mcp_servers import McpServer

_NOT_ON_PATH = "it cannot start the MCP server until `agentlog` is on your PATH"


def require_mcp_extra() -> None:
    if not find_spec("mcp"):
        raise AgentlogError(
            "the MCP server needs the mcp extra, on Python 3.10 or later:"
            ' in a clone, run pipx install --force ".[mcp]"'
        )


def servers_of(agents: Sequence[Agent]) -> dict[str, McpServer]:
    """Return, by agent id, where each agent's server is registered."""
    return {agent.id: server for agent in agents if (server := agent.mcp_server)}


def register_servers(
    home: Home, root: str, servers: dict[str, McpServer], *, shared: bool
) -> dict[str, list[str]]:
    """Register the server, and return by agent id what would keep it from starting."""
    import shutil

    from agentlog_hooks.installing.mcp_servers import HOME_VARIABLE, ServerCommand

    # An editor may start the agent with neither our PATH nor our variable.
    command = ServerCommand(home=str(home.path) if os.environ.get(HOME_VARIABLE) else None)
    if os.name == "posix" and home.launcher.exists():
        command = command._replace(program=str(home.launcher))
    written = {key: each.install(root, command, shared=shared) for key, each in servers.items()}
    return {key: [_NOT_ON_PATH] for key, each in written.items() if not shutil.which(each.program)}


def remove_servers(root: str) -> list[str]:
    """Remove the server from every agent's settings, and return the files that it was in."""
    return [server.file for server in servers_of(AGENTS).values() if server.uninstall(root)]
