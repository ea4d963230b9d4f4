"""Saying which folders were tied to a project."""

from __future__ import annotations

from collections.abc import Sequence

from agentlog_cli.operations.tying import Moved
from agentlog_cli.output import count, first_few, one_line


def describe_moved(moved: Moved, *, removed: bool = False) -> str:
    sessions, name = count(moved.sessions, "session"), moved.project.name
    done = f"Untied {sessions} from {name}" if removed else f"Tied {sessions} to {name}"
    return one_line(f"{done}, in {first_few(moved.folders)}")


def describe_tied(tied: Sequence[Moved]) -> list[str]:
    """Return the lines in which `init` and `sync` say what they tied."""
    hint = "`agentlog link` lists the ties, and `agentlog link --remove FOLDER` undoes one."
    return [*map(describe_moved, tied), hint] if tied else []
