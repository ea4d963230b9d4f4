"""Whether hooks record a repository: after `init` there, or after `init --global`."""

from __future__ import annotations

import os

from agentlog_format.layout import FOLDER
from agentlog_format.times import now_ms
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import is_home_folder
from agentlog_writer.home.files import load_state, write_state
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.repositories import find_repository

_REMEDY = "delete it, and run `agentlog init --global` again"


def recording_everywhere_since(home: Home) -> int | None:
    """Return when `init --global` ran, in epoch ms. None if it has not, or has been undone."""
    return load_state(home.everywhere, int, _REMEDY)


def set_recording_everywhere(home: Home, is_on: bool) -> None:
    if not is_on:
        home.everywhere.unlink(missing_ok=True)
    elif not recording_everywhere_since(home):
        write_state(home.everywhere, now_ms(), durable=True)


def is_recorded(home: Home, root: str) -> bool:
    """Tell whether hooks record the repository whose main checkout is `root`."""
    if (repository := find_repository(home, root)) and repository.is_recording:
        return True
    # A repository of dotfiles has the whole home folder for its working tree.
    if not home.everywhere.exists() or is_home_folder(home, os.path.join(root, FOLDER)):
        return False
    return not stopped_in(home, root)


def stopped_in(home: Home, folder: str) -> str | None:
    """Return the repository whose `stop` covers a folder now: its own, or another clone."""
    from agentlog_writer.home.restrictions import load_restrictions

    if not (restrictions := load_restrictions(home)):
        return None
    now = now_ms()
    keys = restrictions.keys_of(absolute(folder), now)
    restrictions.save_findings()
    covering = map(restrictions.restricted.get, keys)
    return min((each.root for each in covering if each and each.was_stopped(now)), default=None)
