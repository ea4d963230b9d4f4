"""Codex CLI's hook settings."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_hooks.agents.codex.approval import UserConfig
from agentlog_hooks.installing.hook_command import hook_command
from agentlog_hooks.installing.json_hooks import JsonHooks, group
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.typed_json import parse_typed_json

_HOOKS = ".codex/hooks.json"

# Any change to an entry, even to a timeout, revokes every user's approval of that hook.
_HANDLER = {
    "type": "command",
    "command": hook_command("codex"),
    # On Windows the line goes to PowerShell or cmd, and this much means the same in both.
    "commandWindows": "agentlog hook codex",
}
_BACKGROUND = {**_HANDLER, "async": True}
_AFTER_CALL = {**_BACKGROUND, "command": hook_command("codex", per_call=True)}
# A headless client kills background hooks when it exits, so a thread's last one is awaited.
# It allows SessionEnd no more than this; the hook detaches long before.
_AWAITED = {**_HANDLER, "timeout": 3}
_ENTRIES = {
    "SessionStart": group(_BACKGROUND),
    # Awaited, so that the snapshot of the working tree is taken before the turn changes it.
    "UserPromptSubmit": group({**_HANDLER, "timeout": 10}),
    # A call's times include its wait for approval, during which the user may edit.
    "PermissionRequest": group(_BACKGROUND),
    # Any later hook reads the other calls from the transcript.
    "PostToolUse": group(_AFTER_CALL, "Bash|apply_patch"),
    # Notes the subagent as open, so that it is captured even if it is cut short.
    "SubagentStart": group(_BACKGROUND),
    "SubagentStop": group(_AWAITED),
    "Stop": group(_BACKGROUND),
    "Interrupt": group(_BACKGROUND),
    "SessionEnd": group(_AWAITED),
}


def _advice(checkout: Checkout, cwd: str) -> list[str]:
    path = Path(checkout.root, _HOOKS)
    try:
        config = UserConfig()
        settings = parse_typed_json(path.read_bytes(), path) if path.is_file() else {}
    except ConfigError as error:
        return [str(error)]
    lines = []
    if foreign := sorted(settings.keys() - {"hooks", "description"}):
        lines.append(f'it ignores all of {_HOOKS} while that has "{foreign[0]}"; remove that key')
    if switch := config.feature_switched_off():
        lines.append(f"no hook runs while {config.path} has {switch} = false; remove that")
    if not config.trusts(checkout):
        lines.append("it loads hooks only in a folder that you trust: run codex here and say so")
    states = config.hook_states(str(path), settings)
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


INSTALLER = JsonHooks(_HOOKS, _ENTRIES, _advice)
