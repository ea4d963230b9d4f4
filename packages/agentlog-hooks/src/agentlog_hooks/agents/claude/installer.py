"""Claude Code's hook settings."""

from __future__ import annotations

from typing import Any

from agentlog_hooks.agents.claude import store
from agentlog_hooks.hook_command import hook_command
from agentlog_hooks.settings_file import HookGroups, SettingsFile
from agentlog_writer.checkouts import Checkout
from agentlog_writer.errors import ConfigError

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
    settings = _merged_settings(checkout.root)
    lines = []
    if settings.get("disableAllHooks"):
        lines.append('no hook runs while its settings have "disableAllHooks": true; remove that')
    loads_personal = _PERSONAL in installed(checkout.root) and checkout.common_git_dir
    if not loads_personal and (cwd != checkout.top or not installed(checkout.top)):
        lines.append(f"it loads no hooks when started here; start it in {checkout.root}")
    if not settings.get("showThinkingSummaries"):
        lines.append(
            f'to record reasoning, add "showThinkingSummaries": true to {_PERSONAL}'
            " (claude -p needs --thinking-display summarized)"
        )
    return lines


def _merged_settings(root: str) -> dict[str, Any]:
    files = (
        SettingsFile(str(store.location(None)), "settings.json"),
        SettingsFile(root, _SHARED),
        SettingsFile(root, _PERSONAL),
    )
    merged: dict[str, Any] = {}
    for file in files:
        try:
            merged.update(file.read())
        except ConfigError:
            continue  # The client ignores such a file too.
    return merged
