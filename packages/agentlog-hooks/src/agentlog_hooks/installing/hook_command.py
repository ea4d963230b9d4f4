"""The command that hook entries hold. It is the same on every machine and in every release."""

from __future__ import annotations

import os
import re
import shutil
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from agentlog_format.layout import home_folder
from agentlog_writer.files import PRIVATE_FOLDER, make_private_folder, write_atomically

_OURS = re.compile(r"\bagentlog hook \w+")
_LAUNCHER = "${AGENTLOG_HOME:-$HOME/.agentlog}/bin"
_GATE = "gate"


def hook_command(
    agent: str, *arguments: str, per_call: bool = False, background: bool = False
) -> str:
    """Return a POSIX shell line that is silent and succeeds, even if agentlog is gone.

    `per_call` is for the hook after a tool call. So is `background`, where the client awaits every
    hook: it then waits for the shell alone.
    """
    folders = f"{_LAUNCHER}/{_GATE}:{_LAUNCHER}" if per_call or background else _LAUNCHER
    call = " ".join((f'PATH="{folders}:$PATH" agentlog hook', agent, *arguments))
    if background:
        # The payload is read first, because a client closes the pipe once its shell has exited.
        return f'payload=$(cat); {{ printf %s "$payload" | {call}; }} >/dev/null 2>&1 &'
    return f"{call} >/dev/null 2>&1 || true"


def is_hook_command(command: object) -> bool:
    """Tell our entries from others', by command: clients strip keys that they do not know."""
    return isinstance(command, str) and bool(_OURS.search(command))


def link_launcher() -> None:
    """Let hooks find this installation from clients whose PATH lacks it, as an editor's may."""
    scripts = os.pathsep.join((sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0])))
    program = shutil.which("agentlog", path=scripts)
    link = home_folder() / "bin" / "agentlog"
    if program and os.path.realpath(link) != os.path.realpath(program):
        make_private_folder(link.parent)
        link.unlink(missing_ok=True)
        # Windows allows links to few users; there the hooks rely on PATH.
        with suppress(OSError):
            link.symlink_to(os.path.realpath(program))
    if os.name == "posix":
        script = Path(__file__).with_name("gate.sh").read_bytes()
        write_atomically(link.parent / _GATE / "agentlog", script, PRIVATE_FOLDER)


def hooks_can_run() -> bool:
    """Tell whether a hook started from this environment would find agentlog."""
    path = os.pathsep.join((str(home_folder() / "bin"), os.environ.get("PATH", "")))
    return shutil.which("agentlog", path=path) is not None
