"""Our plugin in a repository's `.opencode` or `.kilo` folder."""

from __future__ import annotations

import os
import re
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from agentlog_hooks.agents.opencode import store
from agentlog_hooks.installing.launcher import printed_version
from agentlog_hooks.installing.mcp_servers import JsonServers, McpServer, ServerCommand
from agentlog_hooks.installing.script_hooks import ScriptHooks, content
from agentlog_writer.home.checkouts import Checkout

_PLUGIN = "agentlog.js"
_EXPORT = b'export default { id: "agentlog", server, setup }'
# Earlier releases do not start at all with the export above, and 2.x ignores this one.
_EARLY_EXPORT = b"export const Agentlog = server"
_FIRST_WITH_DEFAULT_EXPORT = (1, 18, 29)
_VERSION_SECONDS = 20


class _Setup:
    """The plugin and the MCP server of one agent."""

    def __init__(self, agent: str) -> None:
        self._agent, self._folder, self._store = agent, f".{agent}", store.for_agent(agent)
        self.INSTALLER = ScriptHooks(
            f"{self._folder}/plugins",
            [_PLUGIN],
            self._script,
            self._advice,
            lambda: self._store.config_folder() / "plugins",
        )
        # 2.x reads this form too. It is merged with any such file at the top of the repository.
        servers = JsonServers("mcp", ("$schema",))
        self.MCP_SERVER = McpServer(f"{self._folder}/{agent}.json", _server_entry, servers)

    def _script(self, name: str) -> bytes:
        script = Path(__file__).with_name("plugin.js").read_bytes()
        if (version := self._opencode_version()) and version < _FIRST_WITH_DEFAULT_EXPORT:
            script = script.replace(_EXPORT, _EARLY_EXPORT)
        return script.replace(b'"hook", "opencode"', f'"hook", "{self._agent}"'.encode())

    def _advice(self, checkout: Checkout, cwd: str) -> list[str]:
        lines = []
        is_early = _EARLY_EXPORT in content(checkout.top, f"{self.INSTALLER.folder}/{_PLUGIN}")
        folders = (Path(checkout.top, self._folder), self._store.config_folder())
        may_stall = not os.environ.get("npm_config_offline") and not all(  # noqa: SIM112
            (folder / "node_modules").is_dir() for folder in folders
        )
        # Asking the client takes up to a second.
        version = self._opencode_version() if is_early or may_stall else None
        if is_early and version and version >= (2,):
            lines.append("the plugin was written for an earlier release; run agentlog init again")
        if may_stall and not (version and version >= (2,)):
            lines.append(
                "with any plugin, it waits 70 s for npm when offline;"
                " start it once online, or set npm_config_offline=true"
            )
        return lines

    def _opencode_version(self) -> tuple[int, ...] | None:
        """Kilo has its own numbers, and behaves as the latest 1.x does."""
        program = shutil.which("opencode") if self._agent == "opencode" else None
        printed = printed_version(program, _VERSION_SECONDS) if program else None
        # Previews are all numbered 0.0.0, and are new.
        found = re.search(rb"(?<![\d.])(?!0\.0\.0)(\d+)\.(\d+)\.(\d+)", printed or b"")
        return tuple(map(int, found.groups())) if found else None


for_agent = cache(_Setup)


def _server_entry(command: ServerCommand) -> dict[str, Any]:
    variables = command.variables("environment")
    return {"type": "local", "command": [command.program, "mcp"], **variables}
