"""Our side of gate.sh: one hook's process does the work of the tool calls that follow closely."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_format.layout import home_folder
from agentlog_writer.files import write_atomically

_KINDS = ("worker", "due")


def reset_gate(session: str) -> None:
    """Forget a hook that was killed at work: another process may get its id."""
    for kind in _KINDS:
        (home_folder() / "open" / os.path.basename(f"{session}.{kind}")).unlink(missing_ok=True)


class Gate:
    """Inside a `with` block, the session's later calls leave a mark and start no process."""

    def __init__(self) -> None:
        name = os.environ.get("AGENTLOG_GATE")
        self._files = [Path(f"{name}.{kind}") for kind in _KINDS] if name else []

    def __enter__(self) -> Gate:
        for worker in self._files[:1]:
            write_atomically(worker, f"{os.getpid()}\n".encode())
        return self

    def __exit__(self, *exception: object) -> None:
        for file in self._files:
            file.unlink(missing_ok=True)

    @property
    def is_due(self) -> bool:
        """Whether a call has ended since `clear`."""
        return any(due.exists() for due in self._files[1:])

    def clear(self) -> None:
        for due in self._files[1:]:
            due.unlink(missing_ok=True)
