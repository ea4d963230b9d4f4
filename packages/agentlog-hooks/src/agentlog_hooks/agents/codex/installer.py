"""Codex CLI's hook settings."""

from __future__ import annotations

from typing import Any

from agentlog_hooks.hook_command import hook_command
from agentlog_hooks.settings_file import HookGroups, SettingsFile
from agentlog_writer.checkouts import Checkout

_HOOKS = ".codex/hooks.json"


def _groups() -> HookGroups:
    """Any change here, even to a timeout, revokes every user's approval of that hook."""
    handler = {"type": "command", "command": hook_command("codex")}
    background: dict[str, Any] = {"hooks": [{**handler, "async": True}]}
    # A headless client kills background hooks when it exits, so a thread's last one is awaited.
    awaited: dict[str, Any] = {"hooks": [{**handler, "timeout": 3}]}
    return {
        "SessionStart": background,
        "UserPromptSubmit": background,
        # Any later hook reads the other calls from the transcript.
        "PostToolUse": {"matcher": "Bash|apply_patch", **background},
        "SubagentStop": awaited,
        "Stop": background,
        "Interrupt": background,
        "SessionEnd": awaited,
    }


def install(root: str, shared: bool) -> list[str]:
    SettingsFile(root, _HOOKS).add_hooks(_groups(), shared=shared)
    return [_HOOKS]


def uninstall(root: str) -> list[str]:
    return [_HOOKS] if SettingsFile(root, _HOOKS).remove_hooks() else []


def installed(root: str) -> list[str]:
    return [_HOOKS] if SettingsFile(root, _HOOKS).has_hooks() else []


def advice(checkout: Checkout, cwd: str) -> list[str]:
    return [
        "its hooks run only with your approval: start codex here and accept them, or use /hooks"
    ]
