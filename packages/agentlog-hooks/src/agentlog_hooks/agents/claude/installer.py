"""Claude Code's hook settings."""

from __future__ import annotations

from pathlib import Path

from agentlog_hooks.agents.claude import store
from agentlog_hooks.installing.client_settings import (
    ALL_HOOKS_DISABLED,
    read_client_settings,
    start_elsewhere,
)
from agentlog_hooks.installing.hook_command import command_for_both_shells
from agentlog_hooks.installing.json_hooks import JsonHooks, group
from agentlog_hooks.installing.mcp_servers import MCP_JSON
from agentlog_writer.home.checkouts import Checkout

_PERSONAL = ".claude/settings.local.json"
_SHARED = ".claude/settings.json"

# On Windows without Git Bash, it gives the command to PowerShell.
_HANDLER = {"type": "command", "command": command_for_both_shells("claude")}
_BACKGROUND = {**_HANDLER, "async": True}
_AFTER_CALL = {**_BACKGROUND, "command": command_for_both_shells("claude", per_call=True)}
_AWAITED = {**_HANDLER, "timeout": 10}
# Only events that older clients know: one unknown name makes them drop the file's hooks.
_ENTRIES = {
    "SessionStart": group(_BACKGROUND),
    # Awaited, so that the first command cannot run before the snapshot of the working tree.
    "UserPromptSubmit": group(_AWAITED),
    # Any later hook reads the other calls from the transcript.
    "PostToolUse": group(_AFTER_CALL, "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"),
    "PostToolUseFailure": group(_AFTER_CALL, "Bash|PowerShell"),
    "SubagentStop": group(_BACKGROUND),
    "Stop": group(_BACKGROUND),
    # Awaited, because a headless client kills background hooks when it exits.
    "SessionEnd": group(_AWAITED),
}


def _user_file() -> Path:
    return store.location(None) / "settings.json"


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    settings = read_client_settings(
        _user_file(), Path(checkout.root, _SHARED), Path(checkout.root, _PERSONAL)
    )
    lines = []
    if settings.get("disableAllHooks"):
        lines.append(ALL_HOOKS_DISABLED)
    loads_personal = _PERSONAL in INSTALLER.installed(checkout.root) and checkout.common_git_dir
    if not loads_personal and (cwd != checkout.top or not INSTALLER.installed(checkout.top)):
        lines.append(start_elsewhere(checkout.root))
    if not settings.get("showThinkingSummaries"):
        lines.append(
            f'to record reasoning, add "showThinkingSummaries": true to {_PERSONAL}'
            " (claude -p needs --thinking-display summarized)"
        )
    return lines


INSTALLER = JsonHooks(_SHARED, _ENTRIES, _advice, _user_file, personal_file=_PERSONAL)
MCP_SERVER = MCP_JSON
