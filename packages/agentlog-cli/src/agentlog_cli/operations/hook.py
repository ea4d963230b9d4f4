"""`agentlog hook`: capture, and index in the background once a session has ended."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress

from agentlog_hooks.capture.health import noting_errors
from agentlog_hooks.hook import run_hook


def handle_hook(arguments: Sequence[str]) -> None:
    """Never print and never fail: either would reach the agent."""
    with suppress(KeyboardInterrupt), noting_errors(None, "hook"):
        if run_hook(arguments, sys.stdin.buffer.read()):
            _index_in_background()


def _index_in_background() -> None:
    import subprocess

    from agentlog_format.layout import home_folder

    subprocess.Popen(
        [sys.executable, "-m", "agentlog_cli.operations.background_index"],
        # `-m` imports from the current folder, which must not be someone's repository.
        cwd=home_folder(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
