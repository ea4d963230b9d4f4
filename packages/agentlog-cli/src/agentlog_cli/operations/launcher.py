"""What `status` and `doctor` say about the hooks' launcher. No text here names a project."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_hooks.capture.health import Note, last_launcher_repair
from agentlog_hooks.installing.launcher import describe_repair, launcher_fault, repair_launcher
from agentlog_query.filters.dates import local_time
from agentlog_writer.home import Home

# By then Claude Code has deleted the transcripts from which `sync` could catch up.
_REPAIR_SHOWN_MS = 30 * 24 * 3600 * 1000


class LauncherState(NamedTuple):
    # Why hooks still cannot start.
    problem: str | None
    repair: Note | None


def check_launcher(home: Home) -> LauncherState:
    """Try the launcher, and replace it if it does not start."""
    repair_launcher(home, thorough=True)
    if fault := launcher_fault(home):
        advice = "`agentlog init` says why it cannot be replaced"
        return LauncherState(
            f"hooks cannot start: their launcher is broken ({fault}); {advice}", None
        )
    repair = last_launcher_repair(home)
    return LauncherState(
        None, repair if repair and now_ms() - repair.at < _REPAIR_SHOWN_MS else None
    )


def dated_repair(repair: Note) -> str:
    return f"on {local_time(repair.at):%Y-%m-%d %H:%M}, {describe_repair(repair.text)}"
