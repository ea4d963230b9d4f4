"""Whether a command was running when a file changed: snapshots span the model's time too."""

from __future__ import annotations

import os
from contextlib import suppress

from agentlog_format import Op
from agentlog_hooks.adapting.stamps import change_time

# From when to when, in epoch ms.
Span = tuple[float, float]

# The kernel stamps files from a clock that lags by a tick.
_SLACK_MS = 25
# Some file systems keep whole seconds, or every second one.
_COARSE_SLACK_MS = 2000
# A step's first snapshot may be this much older than its message.
_SNAPSHOT_LEAD_MS = 1000


def changed_outside(path: str, op: Op, step: Span, runs: list[Span], edits: list[Span]) -> bool:
    """Tell whether a file's time shows that it last changed in a step, but not by a command.

    `runs` are the step's commands, and `edits` the logged edits of the file, whose time hides that
    of an earlier command. A time from after the step tells nothing.
    """
    at = _folder_time(path) if op == "deleted" else _time(path)
    if at is None or not step[0] - _SNAPSHOT_LEAD_MS <= at <= step[1]:
        return False
    slack = _SLACK_MS if at % 1000 else _COARSE_SLACK_MS
    if all(at < began - slack for began, _ in runs):
        # A file that is moved with its folder keeps its time.
        return op != "created" or at > step[0]
    # Any later change in its folder hides the time of a deletion.
    return op != "deleted" and not any(
        began - slack <= at <= ended + slack for began, ended in (*runs, *edits)
    )


def running_at_change(path: str, op: Op, runs: list[Span]) -> list[int]:
    """Return the indexes of the runs in which a file last changed, if its time still shows that."""
    at = None if op == "deleted" else _time(path)
    return [
        index
        for index, (began, ended) in enumerate(runs)
        if at and began - _SLACK_MS <= at <= ended + _SLACK_MS
    ]


def _folder_time(path: str) -> float | None:
    while (folder := os.path.dirname(path)) != path:
        if at := _time(folder):
            return at
        path = folder
    return None


def _time(path: str) -> float | None:
    with suppress(OSError, ValueError):
        return change_time(os.lstat(path)) / 1e6
    return None
