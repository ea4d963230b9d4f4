"""What every read does first: find its scope, catch up with open sessions, index what is new."""

from __future__ import annotations

import os
import sqlite3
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
    try:
        return _open_and_update(root)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    return _replace_damaged_warehouse()


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """A busy file, a full disk or a bad query raises a subclass."""
    return type(error) is sqlite3.DatabaseError


def _open_and_update(root: str | None) -> Warehouse:
    warehouse = Warehouse()
    try:
        bring_up_to_date(warehouse, root)
    except BaseException:
        warehouse.close()
        raise
    return warehouse


def _replace_damaged_warehouse() -> Warehouse:
    import logging

    from agentlog_query.maintenance import salvage_labels, set_aside

    aside = set_aside()
    logging.getLogger("agentlog").warning(
        "The warehouse was damaged. It is kept as %s, and rebuilt from the logs.", aside
    )
    warehouse = _open_and_update(None)
    salvage_labels(warehouse, aside)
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
