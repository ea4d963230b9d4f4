"""Letting one hook's process do the work for a burst of tool calls.

While a hook works, `<session>.worker` holds its process id. gate.sh then creates `<session>.due`
instead of starting Python, and the working hook captures once more.
"""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_writer.home import Home
from agentlog_writer.home.files import write_atomically

_WORKER, _DUE = ".worker", ".due"


def reset_gate(home: Home, session: str) -> None:
    """Remove the files of a hook that was killed, since another process may get its id."""
    for suffix in (_WORKER, _DUE):
        (home.open_sessions / os.path.basename(session + suffix)).unlink(missing_ok=True)


class HookGate:
    """Inside a `with` block, the session's later calls start no process.

    It does nothing in a hook that gate.sh did not start.
    """

    def __init__(self) -> None:
        self._name = os.environ.get("AGENTLOG_GATE", "")

    def __enter__(self) -> HookGate:
        if self._name:
            write_atomically(Path(self._name + _WORKER), f"{os.getpid()}\n".encode())
        return self

    def __exit__(self, *exception: object) -> None:
        self._remove(_WORKER)
        self._remove(_DUE)

    @property
    def is_due(self) -> bool:
        """Whether a call has ended since `clear`."""
        return bool(self._name) and os.path.exists(self._name + _DUE)

    def clear(self) -> None:
        self._remove(_DUE)

    def _remove(self, suffix: str) -> None:
        if self._name:
            Path(self._name + suffix).unlink(missing_ok=True)
