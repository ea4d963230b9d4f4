"""The command that hook entries hold. It is the same on every machine and in every release."""

from __future__ import annotations

import re

from agentlog_hooks.installing.launcher import GATE_FOLDER

_OURS = re.compile(r"\bagentlog hook \w+")
_LAUNCHER = "${AGENTLOG_HOME:-$HOME/.agentlog}/bin"


def hook_command(
    agent: str, *arguments: str, per_call: bool = False, background: bool = False
) -> str:
    """Return a POSIX shell line that is silent and succeeds, even if agentlog is gone.

    `per_call` is for the hook after a tool call, and runs it through gate.sh. `background` does the
    same for a client that waits for every hook, which then waits only for the shell.
    """
    folders = f"{_LAUNCHER}/{GATE_FOLDER}:{_LAUNCHER}" if per_call or background else _LAUNCHER
    call = " ".join((f'PATH="{folders}:$PATH" agentlog hook', agent, *arguments))
    if background:
        # The payload is read first, because a client closes the pipe once its shell has exited.
        return f'payload=$(cat); {{ printf %s "$payload" | {call}; }} >/dev/null 2>&1 &'
    return f"{call} >/dev/null 2>&1 || true"


def powershell_command(agent: str, *arguments: str) -> str:
    """Return a PowerShell line that is silent and succeeds, even if agentlog is gone."""
    call = " ".join(("agentlog hook", agent, *arguments))
    return f"try {{ {call} *> $null }} catch {{}}; exit 0"


def command_for_both_shells(agent: str, *, per_call: bool = False, background: bool = False) -> str:
    """Return one line for a client that gives it to a POSIX shell or, on Windows, to PowerShell.

    Each shell runs its own half. PowerShell takes `<# ... #>` for a comment. To the other, the
    backticks hold an empty command and the last `#` starts a comment.
    """
    posix = hook_command(agent, per_call=per_call, background=background)
    # Gemini CLI fills in `$NAME` itself, and would warn of a new hook whenever PATH changes.
    posix = re.sub(r"\$(PATH|payload)\b", r"${\1-}", posix)
    return f"echo `# <#` >/dev/null; {posix} #> > $null; {powershell_command(agent)}"


def is_hook_command(command: object) -> bool:
    """Tell whether a command is ours. A marker key would not do: clients strip unknown keys."""
    return isinstance(command, str) and bool(_OURS.search(command))
