"""What every read does first: find its scope, catch up with open sessions, index what is new."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_format.layout import FOLDER, home_folder
from agentlog_hooks.health import noting_errors
from agentlog_hooks.open_sessions import catch_up
from agentlog_query.warehouse import Warehouse
from agentlog_writer.checkouts import find_checkout, is_home_folder
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.repositories import find_repository, note_repository


def current_root(everywhere: bool = False) -> str | None:
    """Return the repository that commands cover from here, or None if they cover everything."""
    checkout = None if everywhere else find_checkout(os.getcwd())
    if not checkout:
        return None
    if not find_repository(checkout.root):
        folder = os.path.join(checkout.root, FOLDER)
        if not os.path.isdir(folder) or is_home_folder(folder):
            return None
        # A clone with a team's logs: they can be read, though nothing is recorded until `init`.
        note_repository(checkout.root)
    return checkout.root


def open_warehouse(root: str | None) -> Warehouse:
    """Return the warehouse, up to date for one repository or for all."""
    warehouse = Warehouse()
    try:
        bring_up_to_date(warehouse, root)
    except BaseException:
        warehouse.close()
        raise
    return warehouse


def bring_up_to_date(warehouse: Warehouse, root: str | None) -> None:
    catch_up(root)
    # A running sync indexes everything itself, and a read should not wait for that.
    if warehouse.is_behind(root) and not _sync_is_running():
        warehouse.refresh(root)


def sync_lock_path() -> Path:
    return home_folder() / "sync.lock"


def _sync_is_running() -> bool:
    from agentlog_writer.locks import FileLock

    try:
        with FileLock(sync_lock_path(), wait=0.1):
            return False
    except LockTimeoutError:
        return True


if __name__ == "__main__":
    with noting_errors(None, "index"):
        open_warehouse(None).close()
