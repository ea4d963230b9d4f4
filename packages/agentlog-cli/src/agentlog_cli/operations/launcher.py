"""Repairing the hooks' launcher, and reporting on it. No text here names a project."""

from __future__ import annotations

from contextlib import suppress

from agentlog_format.times import now_ms
from agentlog_hooks.capture.health import Note, load_note, save_note
from agentlog_hooks.installing.launcher import launcher_problem, link_launcher
from agentlog_query.filters.dates import local_time
from agentlog_writer.home import Home

# By then Claude Code has deleted the transcripts from which `sync` could catch up.
_REPAIR_SHOWN_MS = 30 * 24 * 3600 * 1000


def repair_launcher(home: Home, *, thorough: bool = False) -> str | None:
    """Replace a launcher that cannot start, and return what was wrong with it.

    One that works stays, even if it leads to another installation: this one may be temporary.
    """
    if not (problem := launcher_problem(home, thorough=thorough)):
        return None
    with suppress(OSError):
        link_launcher(home)
    if launcher_problem(home):
        # It is still broken, which `status` and `doctor` report.
        return None
    with suppress(OSError):
        save_note(home, None, "launcher", "hook", problem)
    return problem


def check_launcher(home: Home) -> tuple[str | None, Note | None]:
    """Try the launcher and repair it. Return why it still cannot start, and any recent repair."""
    repair_launcher(home, thorough=True)
    if problem := launcher_problem(home):
        advice = "`agentlog init` says why it cannot be replaced"
        return f"hooks cannot start: their launcher is broken ({problem}); {advice}", None
    repair = load_note(home, None, "launcher")
    return None, repair if repair and now_ms() - repair.at < _REPAIR_SHOWN_MS else None


def describe_repair(problem: str) -> str:
    return (
        f"agentlog replaced the hooks' launcher, because {problem};"
        " `agentlog sync` imports what the hooks missed"
    )


def dated_repair(repair: Note) -> str:
    return f"on {local_time(repair.at):%Y-%m-%d %H:%M}, {describe_repair(repair.text)}"
