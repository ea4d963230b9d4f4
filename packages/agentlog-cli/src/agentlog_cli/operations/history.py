"""Opening `History` for a view, up to date with what the agents have done."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_query.history import History
from agentlog_writer.home import Home

if TYPE_CHECKING:
    from agentlog_query.provenance.paths import Location


def open_history(home: Home, root: str | None) -> History:
    """Return the history, up to date for one repository, or for all if `root` is None."""
    return History(home, lambda: open_warehouse(root, home))


def open_history_for_file(home: Home, location: Location) -> History:
    """Return the history, up to date for one file, which may be in another repository."""
    root = current_root(home)
    return open_history(home, root if root == location.checkout.root else None)
