"""The hook command for clients that run it in PowerShell on Windows."""

from __future__ import annotations


def powershell_command(agent: str, *arguments: str) -> str:
    """Return a PowerShell line that is silent and succeeds, even if agentlog is gone."""
    call = " ".join(("agentlog hook", agent, *arguments))
    return f"try {{ {call} *> $null }} catch {{}}; exit 0"


def either_shell(posix: str, powershell: str) -> str:
    """Return one line of which each shell runs its own half, for settings that hold only one.

    PowerShell takes `<# ... #>` for a comment. To bash, the backticks hold an empty command and
    the last `#` starts a comment.
    """
    return f"echo `# <#` >/dev/null; {posix} #> > $null; {powershell}"
