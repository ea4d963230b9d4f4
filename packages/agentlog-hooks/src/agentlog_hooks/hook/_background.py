"""Handing a hook's work to a process that the client neither waits for nor kills."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

_IS_BACKGROUND = "AGENTLOG_HOOK_SUCCESSOR"
_STDOUT = 1
# CREATE_NO_WINDOW and CREATE_NEW_PROCESS_GROUP. With DETACHED_PROCESS there would be no console to
# inherit, and each git that the hook runs would open a window.
_WINDOWS_HIDDEN = 0x08000200


def continue_in_background(arguments: Sequence[str], payload: bytes, wait: float) -> bool:
    """Return True in a new background process, and False in the one that the client waits for.

    The latter returns when the background process calls `release_client`, or after `wait` seconds.
    """
    if os.environ.pop(_IS_BACKGROUND, None):
        return True
    released, release = os.pipe()
    if not hasattr(os, "fork"):
        _start_again(arguments, payload, release)
    elif not os.fork():
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream, target in enumerate((nowhere, release, nowhere)):
            os.dup2(target, stream)
        os.close(release)
        return True
    os.close(release)
    if wait:
        from threading import Thread

        waiting = Thread(target=os.read, args=(released, 1), daemon=True)
        waiting.start()
        waiting.join(wait)
    return False


def release_client() -> None:
    """Let the client go on. Call this in the background process."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


def _start_again(arguments: Sequence[str], payload: bytes, release: int) -> None:
    import shutil
    import subprocess

    process = subprocess.Popen(
        [shutil.which(sys.argv[0]) or "agentlog", "hook", *arguments],
        stdin=subprocess.PIPE,
        stdout=release,
        stderr=subprocess.DEVNULL,
        env={**os.environ, _IS_BACKGROUND: "1"},
        creationflags=_WINDOWS_HIDDEN if os.name == "nt" else 0,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(payload)
