"""Cline's hooks: a script for each event, named after it."""

from __future__ import annotations

import os

from agentlog_hooks.agents.cline import store
from agentlog_hooks.agents.cline.triggers import PHASES
from agentlog_hooks.installing.hook_command import hook_command, powershell_command
from agentlog_hooks.installing.script_hooks import SIGNATURE, ScriptHooks

# Cline runs an event's scripts of every ending. Few people use this one, so theirs can stay.
_ENDING = ".ps1" if os.name == "nt" else ".bash"


def _script(name: str) -> bytes:
    event = name.removesuffix(_ENDING)
    # The client awaits only the hook after a call.
    line = hook_command("cline", event, background=event == "PostToolUse")
    line = powershell_command("cline", event) if os.name == "nt" else line
    return f"# {SIGNATURE}, and removed by `agentlog stop`.\n{line}\n".encode()


INSTALLER = ScriptHooks(
    ".cline/hooks",
    [event + _ENDING for event in PHASES],
    _script,
    lambda checkout, cwd: [],
    lambda: store.settings_folder() / "hooks",
)
