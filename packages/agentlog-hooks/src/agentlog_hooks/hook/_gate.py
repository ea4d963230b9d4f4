"""Our side of gate.sh: one hook's process does the work of the tool calls that follow closely."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_writer.home import Home
from agentlog_writer.home.files import write_atomically

# The endings of a session's two files: one holds a process id, and the other is only a mark.
_WORKER, _DUE = ".worker", ".due"


def reset_gate(home: Home, session: str) -> None:
    """Forget a hook that was killed at work: another process may get its id."""
    for ending in (_WORKER, _DUE):
        (home.open_sessions / os.path.basename(session + ending)).unlink(missing_ok=True)


class Gate:
    """Inside a `with` block, the session's later calls leave a mark and start no process.

    It does nothing in a hook that gate.sh did not start.
    """

    def __init__(self) -> None:
        self._name = os.environ.get("AGENTLOG_GATE", "")

    def __enter__(self) -> Gate:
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

    def _remove(self, ending: str) -> None:
        if self._name:
            Path(self._name + ending).unlink(missing_ok=True)
