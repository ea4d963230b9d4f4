"""VS Code's hooks. It reads every file in a folder, so ours have a file to themselves."""

from __future__ import annotations

from pathlib import Path

from agentlog_hooks.agents.vscode.triggers import PHASES
from agentlog_hooks.installing.hook_command import hook_command, powershell_command
from agentlog_hooks.installing.json_hooks import JsonHooks
from agentlog_hooks.installing.mcp_servers import MCP_JSON, JsonServers

_NAME = "agentlog-vscode.json"
# The client awaits every hook.
_HANDLER = {
    "type": "command",
    "command": hook_command("vscode", background=True),
    "windows": powershell_command("vscode"),
}

INSTALLER = JsonHooks(
    f".github/hooks/{_NAME}",
    dict.fromkeys(PHASES, _HANDLER),
    lambda checkout, cwd: [],
    lambda: Path.home() / ".copilot" / "hooks" / _NAME,
    is_own_file=True,
)
MCP_SERVER = MCP_JSON._replace(file=".vscode/mcp.json", table=JsonServers("servers"))
