"""Wait for agentlog's hooks, which go on working after the client has stopped waiting for them."""

from contextlib import suppress

import psutil

from support.waiting import wait_until

# A hook, the shell that starts one, and the indexing that follows a session.
_SIGNS = ("agentlog hook ", " -m agentlog_")
# Hooks lower their own priority, so on a busy machine they get little time.
_TIMEOUT_SECONDS = 120


def wait_for_hooks(home):
    # A hook that forks and exits during one look can be missed, so it takes two in a row.
    wait_until(
        lambda: not _running(home) and not _running(home),
        _TIMEOUT_SECONDS,
        lambda: f"hooks still run: {_running(home)}",
    )


def _running(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            is_hook = any(sign in command for sign in _SIGNS)
            if is_hook and process.environ().get("HOME") == str(home):
                found.append(command)
    return found
