"""When a command really ran: a transcript counts the wait for approval as part of the call.

Each client's hooks tell one of three things: how long the command ran, when the user was asked, or
when the user approved. The notes are kept, and removed, with the session's snapshots.
"""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FILE, file_key, make_private_folder

_RUN_TIMES = ".run-times"
_APPROVAL_REQUESTS = ".approval-requests"
# From the end of a command to the time that a busy client gives its result.
_RESULT_DELAY_MS = 1000
# A hook may hear of an approval only after the command has begun.
_APPROVAL_DELAY_MS = 250


def note_run_time(home: Home, session_id: str, call: str, milliseconds: int) -> None:
    """Keep how long a command ran, without the time that it waited for the user's approval."""
    _append(home.snapshots.of(session_id) / _RUN_TIMES, f"{call} {milliseconds}")


def note_approval_request(home: Home, session_id: str) -> None:
    """Keep that the user is being asked, now, to approve a call."""
    _append(home.snapshots.of(session_id) / _APPROVAL_REQUESTS, str(now_ms()))


def note_approval(home: Home, session_id: str, asker: str, at: int) -> None:
    """Keep when the user approved a call of `asker`: the session, or one of its subagents."""
    folder = home.snapshots.of(session_id)
    make_private_folder(folder)
    (folder / f".approved-{file_key(asker)}-{at}").touch(PRIVATE_FILE)


class Timings:
    """The notes on one session. Times are epoch ms."""

    def __init__(self, home: Home, session_id: str, asker: str = "") -> None:
        folder = home.snapshots.of(session_id)
        noted = re.findall(r"(\S+) (\d+)\n", _read(folder / _RUN_TIMES))
        self.run_times = {call: int(milliseconds) for call, milliseconds in noted}
        self._requests = [*map(int, re.findall(r"(\d+)\n", _read(folder / _APPROVAL_REQUESTS)))]
        notes = folder.glob(f".approved-{file_key(asker)}-*") if asker else ()
        self._approvals = [int(note.name.rpartition("-")[2]) for note in notes]

    def start_after_wait(self, call: str | None, started: float, ended: float) -> float:
        """Return when a finished call began to run. Until then the user may have been editing."""
        starts = [at - _APPROVAL_DELAY_MS for at in self._approvals if at <= ended]
        if call in self.run_times:
            starts.append(int(ended) - self.run_times[call] - _RESULT_DELAY_MS)
        return max([started, *starts])

    def has_waited(self, started: float, ended: float) -> bool:
        """Tell whether the user was asked during a call, and answered at an unknown time."""
        return any(started <= at <= ended for at in self._requests)


def _append(path: Path, line: str) -> None:
    with suppress(FileNotFoundError):
        path.touch(PRIVATE_FILE)
        with path.open("a", encoding="utf-8") as stream:
            stream.write(f"{line}\n")


def _read(path: Path) -> str:
    with suppress(FileNotFoundError):
        return path.read_text("utf-8")
    return ""
