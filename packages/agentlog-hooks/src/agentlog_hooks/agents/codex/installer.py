"""Codex CLI's hook settings."""

from __future__ import annotations

import os
from typing import Any

from agentlog_hooks.agents.codex.approval import UserConfig
from agentlog_hooks.installing.hook_command import hook_command
from agentlog_hooks.installing.settings_file import HookGroups, SettingsFile
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout

_HOOKS = ".codex/hooks.json"


def _groups() -> HookGroups:
    """Any change here, even to a timeout, revokes every user's approval of that hook."""
    handler = {"type": "command", "command": hook_command("codex")}
    # There the line goes to PowerShell or cmd, and this much means the same in both.
    handler["commandWindows"] = "agentlog hook codex"
    background: dict[str, Any] = {"hooks": [{**handler, "async": True}]}
    per_call = {**handler, "command": hook_command("codex", per_call=True), "async": True}
    # A headless client kills background hooks when it exits, so a thread's last one is awaited.
    # It allows SessionEnd no more than this; the hook detaches long before.
    awaited: dict[str, Any] = {"hooks": [{**handler, "timeout": 3}]}
    return {
        "SessionStart": background,
        # Awaited, so that the working tree is looked at before the turn changes it.
        "UserPromptSubmit": {"hooks": [{**handler, "timeout": 10}]},
        # A call's times include its wait for approval, during which the user may edit.
        "PermissionRequest": background,
        # Any later hook reads the other calls from the transcript.
        "PostToolUse": {"matcher": "Bash|apply_patch", "hooks": [per_call]},
        # So that a subagent which is cut short is still caught up with.
        "SubagentStart": background,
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
    try:
        config = UserConfig()
        settings = SettingsFile(checkout.root, _HOOKS).read()
    except ConfigError as error:
        return [str(error)]
    lines = []
    if foreign := sorted(settings.keys() - {"hooks", "description"}):
        lines.append(f'it ignores all of {_HOOKS} while that has "{foreign[0]}"; remove that key')
    if switch := config.feature_switched_off():
        lines.append(f"no hook runs while {config.path} has {switch} = false; remove that")
    if not config.trusts(checkout):
        lines.append("it loads hooks only in a folder that you trust: run codex here and say so")
    states = config.hook_states(os.path.join(checkout.root, _HOOKS), settings)
    if "unapproved" in states:
        lines.append(
            "its hooks need your approval: run codex here and trust them when asked, or with"
            " /hooks (codex exec skips them until then; agentlog sync imports what was missed)"
        )
    if "disabled" in states:
        lines.append("some of agentlog's hooks are switched off; enable them with /hooks in codex")
    # A worktree gets the main checkout's hooks, but only if it has the folder, however empty.
    if not os.path.isdir(folder := os.path.join(checkout.top, os.path.dirname(_HOOKS))):
        lines.append(f"it loads no hooks in this worktree until you create the folder {folder}")
    return lines
