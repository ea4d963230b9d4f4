"""Problems that `status` and `doctor` check for, since a hook may be unable to note them."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, abbreviate_home
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.removals import damaged_removals
from agentlog_writer.home.repositories import damaged_entries
from agentlog_writer.home.ties import Ties

_MIN_FREE_BYTES = 64 * 1024
_CATCH_UP = "fix that, and `agentlog sync` catches up"


def disk_troubles(*folders: Path) -> Iterator[str]:
    """Yield a line for each folder that cannot be written to."""
    for folder in filter(os.path.isdir, folders):
        shown = abbreviate_home(str(folder))
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            yield f"{shown} is read-only or not accessible; {_CATCH_UP}"
        # Some network and virtual file systems report no size at all.
        elif (usage := shutil.disk_usage(folder)).total and usage.free < _MIN_FREE_BYTES:
            yield f"the disk of {shown} is full; {_CATCH_UP}"


def state_troubles(home: Home) -> Iterator[str]:
    """Yield a line for each damaged file that says what may be logged."""
    for path in damaged_entries(home):
        yield (
            f"{abbreviate_home(str(path))} is damaged, so its repository is not logged;"
            " restore it, or run `agentlog init` there to record from now on"
        )
    for path in damaged_removals(home):
        yield (
            f"{abbreviate_home(str(path))} is damaged, so its pruned or forgotten session is not"
            " logged; `agentlog doctor` repairs it if the session was forgotten; otherwise restore"
            " it, or delete it to record that session again"
        )
    if damage := Ties(home).damage:
        yield str(damage)
    try:
        all_moves(home)
    except DamagedStateError as error:
        yield str(error)
