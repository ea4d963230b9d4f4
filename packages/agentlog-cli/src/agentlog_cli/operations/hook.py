"""`agentlog hook`: capture, and start the background work once a session has ended."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress

from agentlog_hooks.capture.health import noting_errors
from agentlog_hooks.hook import run_hook
from agentlog_writer.home import Home, default_home


def handle_hook(arguments: Sequence[str]) -> None:
    """Never print and never fail: either would reach the agent."""
    home = default_home()
    with suppress(KeyboardInterrupt), noting_errors(home, None, "hook"):
        if root := run_hook(home, arguments, sys.stdin.buffer.read()):
            _start_background_work(home, root)


def _start_background_work(home: Home, root: str) -> None:
    import subprocess

    subprocess.Popen(
        [sys.executable, "-m", "agentlog_cli.operations.after_session", root],
        # `-m` imports from the current folder, which must not be someone's repository.
        cwd=home.path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
