"""Whether the warehouse is up to date.

Each thing that the warehouse follows has a stamp: a short text that is cheap to get, and differs
after any change. `index_state` keeps the stamp that each had when it was last followed, so there
is work to do wherever the two differ. A log folder's stamp is in `log_folders`.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from agentlog_query.model import RULES_VERSION
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_writer.home import Home
from agentlog_writer.home.removals import removals_digest


def _file_stamp(path: Path) -> str | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


_STAMPS: dict[str, Callable[[Home], str | None]] = {
    states.LABELS: lambda home: _file_stamp(home.labels),
    states.MOVES: lambda home: _file_stamp(home.moves),
    states.REMOVALS: removals_digest,
    states.RULES: lambda home: str(RULES_VERSION),
    # Work that a command has begun is done once its state is empty again.
    **dict.fromkeys(states.UNFINISHED, lambda home: None),
}


def current_stamp(home: Home, name: str) -> str | None:
    return _STAMPS[name](home)


def is_stale(warehouse: Database, *names: str) -> bool:
    """Tell whether any of the named things has changed; with no names, whether any at all has."""
    return any(
        warehouse.state(name) != current_stamp(warehouse.home, name) for name in names or _STAMPS
    )
