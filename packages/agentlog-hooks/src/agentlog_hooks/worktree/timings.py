"""What only hooks learn of when a command ran. It is kept, and removed, with the snapshots."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FILE

_RUN_TIMES = ".run-times"
_APPROVALS = ".approval-requests"


def note_run_time(home: Home, session_id: str, call: str, milliseconds: int) -> None:
    """Keep how long a command ran, without the time that it waited for the user's approval."""
    _note(home.snapshots.of(session_id) / _RUN_TIMES, f"{call} {milliseconds}")


def run_times(home: Home, session_id: str) -> dict[str, int]:
    """Return the noted run times by call id."""
    noted = re.findall(r"(\S+) (\d+)\n", _notes(home.snapshots.of(session_id) / _RUN_TIMES))
    return {call: int(milliseconds) for call, milliseconds in noted}


def note_approval_request(home: Home, session_id: str) -> None:
    """Keep that the user is being asked, now, to approve a call."""
    _note(home.snapshots.of(session_id) / _APPROVALS, str(now_ms()))


def approval_requests(home: Home, session_id: str) -> list[int]:
    return [
        int(at) for at in re.findall(r"(\d+)\n", _notes(home.snapshots.of(session_id) / _APPROVALS))
    ]


def _note(path: Path, line: str) -> None:
    with suppress(FileNotFoundError):
        path.touch(PRIVATE_FILE)
        with path.open("a", encoding="utf-8") as stream:
            stream.write(f"{line}\n")


def _notes(path: Path) -> str:
    with suppress(FileNotFoundError):
        return path.read_text("utf-8")
    return ""
