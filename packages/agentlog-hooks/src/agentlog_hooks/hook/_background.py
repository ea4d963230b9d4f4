"""Handing a hook's work to a process that the client neither waits for nor kills."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

_IS_SUCCESSOR = "AGENTLOG_HOOK_SUCCESSOR"
_STDOUT = 1
# DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP
_WINDOWS_DETACHED = 0x208


def continue_in_background(arguments: Sequence[str], payload: bytes, wait: float) -> bool:
    """Return True in the successor, and False in the process that the client waits for.

    That one returns when the successor calls `release_client`, or after `wait` seconds.
    """
    if os.environ.pop(_IS_SUCCESSOR, None):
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
    """In a successor: let the client go on."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)


def _start_again(arguments: Sequence[str], payload: bytes, release: int) -> None:
    import shutil
    import subprocess

    successor = subprocess.Popen(
        [shutil.which(sys.argv[0]) or "agentlog", "hook", *arguments],
        stdin=subprocess.PIPE,
        stdout=release,
        stderr=subprocess.DEVNULL,
        env={**os.environ, _IS_SUCCESSOR: "1"},
        creationflags=_WINDOWS_DETACHED if os.name == "nt" else 0,
    )
    assert successor.stdin
    with successor.stdin:
        successor.stdin.write(payload)
