"""Where the user has agreed to push, and where a repository pushes when a session ends.

Both are kept in the home folder and in no config file, so that nobody's commit can set them.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, write_state
from agentlog_writer.home.repositories import find_repository

_REMEDY = "run `agentlog push --auto` or `agentlog push --no-auto` in its repository"


class AutoPush(NamedTuple):
    """The arguments of the push that runs when a session ends."""

    remote: str
    imported: bool
    other_projects: bool


def agreed_scopes(home: Home, remote_key: str, project: str) -> list[list[bool]]:
    """Return each `Scope` with which the user has agreed to push a project to a remote."""
    # If the file is damaged, the user is asked again.
    with suppress(DamagedStateError):
        return load_state(_agreement_path(home, remote_key, project), list[list[bool]]) or []
    return []


def save_agreement(
    home: Home, remote_key: str, project: str, scopes: Sequence[Sequence[bool]]
) -> None:
    write_state(_agreement_path(home, remote_key, project), scopes)


def has_pushed(home: Home) -> bool:
    return any(home.destinations.glob("agreed-*.json"))


def load_auto_push(home: Home, root: str) -> AutoPush | None:
    path = _auto_push_path(home, root)
    return load_state(path, AutoPush, _REMEDY) if path else None


def save_auto_push(home: Home, root: str, auto: AutoPush | None) -> None:
    """With None, switch it off."""
    path = _auto_push_path(home, root)
    if auto and not path:
        raise AgentlogError("--auto needs hooks that see a session end; run `agentlog init` first")
    if auto and path:
        write_state(path, auto._asdict())
    elif path:
        path.unlink(missing_ok=True)


def _agreement_path(home: Home, remote_key: str, project: str) -> Path:
    return home.destinations / f"agreed-{remote_key}-{file_key(project)}.json"


def _auto_push_path(home: Home, root: str) -> Path | None:
    """The key follows a repository that moves, and `since` tells it from the next at its path."""
    entry = find_repository(home, root)
    if not (entry and entry.periods and entry.is_in_place):
        return None
    return home.destinations / f"auto-{entry.key}-{entry.since}.json"
