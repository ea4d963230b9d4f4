"""Claude Code's hook settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from agentlog_hooks.agents.claude import store
from agentlog_hooks.installing.client_settings import (
    ALL_HOOKS_DISABLED,
    read_merged,
    start_elsewhere,
)
from agentlog_hooks.installing.hook_command import hook_command
from agentlog_hooks.installing.settings_file import HookGroups, SettingsFile
from agentlog_writer.home.checkouts import Checkout

_PERSONAL = ".claude/settings.local.json"
_SHARED = ".claude/settings.json"


def _groups() -> HookGroups:
    """Only events that older clients know: one unknown name makes them drop the file's hooks."""
    handler = {"type": "command", "command": hook_command("claude")}
    background: dict[str, Any] = {"hooks": [{**handler, "async": True}]}
    after_call = hook_command("claude", per_call=True)
    per_call: dict[str, Any] = {"hooks": [{**handler, "command": after_call, "async": True}]}
    awaited: dict[str, Any] = {"hooks": [{**handler, "timeout": 10}]}
    return {
        "SessionStart": background,
        # Awaited, so that the first command cannot outrun the snapshot of the working tree.
        "UserPromptSubmit": awaited,
        # Any later hook reads the other calls from the transcript.
        "PostToolUse": {"matcher": "Bash|Edit|MultiEdit|Write|NotebookEdit", **per_call},
        "PostToolUseFailure": {"matcher": "Bash", **per_call},
        "SubagentStop": background,
        "Stop": background,
        # Awaited, because a headless client kills background hooks when it exits.
        "SessionEnd": awaited,
    }


def install(root: str, shared: bool) -> list[str]:
    settings = SettingsFile(root, _SHARED if shared else _PERSONAL)
    settings.add_hooks(_groups(), shared=shared)
    return [settings.name]


def uninstall(root: str) -> list[str]:
    return [name for name in (_PERSONAL, _SHARED) if SettingsFile(root, name).remove_hooks()]


def installed(root: str) -> list[str]:
    return [name for name in (_PERSONAL, _SHARED) if SettingsFile(root, name).has_hooks()]


def advice(checkout: Checkout, cwd: str) -> list[str]:
    own = store.location(None) / "settings.json"
    settings = read_merged(own, Path(checkout.root, _SHARED), Path(checkout.root, _PERSONAL))
    lines = []
    if settings.get("disableAllHooks"):
        lines.append(ALL_HOOKS_DISABLED)
    loads_personal = _PERSONAL in installed(checkout.root) and checkout.common_git_dir
    if not loads_personal and (cwd != checkout.top or not installed(checkout.top)):
        lines.append(start_elsewhere(checkout.root))
    if not settings.get("showThinkingSummaries"):
        lines.append(
            f'to record reasoning, add "showThinkingSummaries": true to {_PERSONAL}'
            " (claude -p needs --thinking-display summarized)"
        )
    return lines
