"""What every read does first: find its scope, catch up with open sessions, index what is new."""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress

from agentlog_format.layout import CONFIG, FOLDER
from agentlog_hooks.capture.health import describe_error
from agentlog_hooks.capture.open_sessions import catch_up
from agentlog_query.history import History
from agentlog_query.sqlite.damage import is_damage
from agentlog_query.sqlite.database import file_identity
from agentlog_query.sqlite.log_folders import other_checkouts
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError, LockTimeoutError
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.checkouts import Checkout, find_checkout, is_home_folder
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.locks import FileLock, waiting_at_most
from agentlog_writer.home.repositories import (
    Repository,
    find_repository,
    follow_move,
    note_repository,
)

# How long a read waits for another process, before it answers from what is indexed.
_READ_WAIT_SECONDS = 3.0


def current_root(home: Home, everywhere: bool = False) -> str | None:
    """Return the repository that commands cover from here, or None if they cover everything."""
    checkout = None if everywhere else find_checkout(home, os.getcwd())
    if not checkout:
        return None
    with suppress(DamagedStateError, OSError):
        follow_move(home, checkout.root)
        if repository := find_repository(home, checkout.root):
            remember_config(home, repository)
        else:
            folder = os.path.join(checkout.root, FOLDER)
            has_logs = os.path.isdir(folder) or home.everywhere.exists()
            if not has_logs or is_home_folder(home, folder):
                return None
            # A clone with a team's logs, or one that `init --global` covers. This starts nothing.
            note_repository(home, checkout.root)
    return checkout.root


def remember_config(home: Home, repository: Repository) -> None:
    """Save an edit of a repository's config now: `git clean` may delete it before a hook runs."""
    with suppress(AgentlogError, OSError):
        edited = os.stat(os.path.join(repository.root, FOLDER, CONFIG)).st_mtime_ns
        if repository.periods and edited > repository.entry_path(home).stat().st_mtime_ns:
            from agentlog_writer.home.config import accept_config_edits

            accept_config_edits(home, repository.root)
            # Give the entry the config's time, so that only another edit is newer.
            os.utime(repository.entry_path(home), ns=(edited, edited))


class RebuiltError(AgentlogError):
    """Raised when a command found the warehouse damaged, once it has been rebuilt."""


class _SelfRepairingWarehouse(Warehouse):
    """Rebuilds itself from the logs if the `with` block finds it damaged."""

    def __exit__(self, *exception: object) -> None:
        self.close()
        error = exception[1]
        if isinstance(error, Exception) and _set_aside(self.home, error, self.identity):
            open_warehouse(None, self.home).close()
            raise RebuiltError("the warehouse was damaged and is now rebuilt; run this again")


def open_warehouse(root: str | None, home: Home | None = None, *, update: bool = True) -> Warehouse:
    """Return the warehouse, up to date for the project of one checkout or for all.

    With `update` off it is opened as it is, for a caller that does its own indexing.
    """
    home = home or default_home()
    identity = file_identity(home.warehouse)
    try:
        return _open_and_update(home, root) if update else _SelfRepairingWarehouse(home)
    except Exception as error:
        if not _set_aside(home, error, identity):
            raise
    return _open_and_update(home, None)


def _open_and_update(home: Home, root: str | None) -> Warehouse:
    warehouse = _SelfRepairingWarehouse(home)
    try:
        _update(warehouse, root)
    except BaseException:
        warehouse.close()
        raise
    return warehouse


def _set_aside(home: Home, error: Exception, identity: int | None) -> bool:
    """Set the warehouse aside if an error says that it is damaged, and tell whether it did."""
    if not is_damage(error):
        return False
    from agentlog_query.sqlite.maintenance import set_aside

    if aside := set_aside(home, identity):
        _warn(f"The warehouse was damaged. It is kept as {aside}, and rebuilt from the logs.")
    return True


def _update(warehouse: Warehouse, root: str | None) -> None:
    """Capture and index what is new. On a busy, full or read-only disk, warn and go on."""
    with waiting_at_most(_READ_WAIT_SECONDS), warehouse.waiting_at_most(_READ_WAIT_SECONDS):
        for checkout in (root, *other_checkouts(warehouse, root)):
            catch_up(warehouse.home, checkout)
        warehouse.follow_move(root)
        if not warehouse.is_behind(root):
            return
        # A running sync indexes everything itself, and a read should not wait for that.
        if sync_is_running(warehouse.home):
            _warn("A sync is running, so the newest records may be missing.")
            return
        try:
            warehouse.refresh(root)
        except (sqlite3.OperationalError, OSError, AgentlogError) as error:
            if is_damage(error):
                raise
            cause = str(error) if isinstance(error, sqlite3.Error) else describe_error(error)
            _warn(f"The newest records may be missing: {cause}")


def sync_is_running(home: Home) -> bool:
    try:
        with suppress(OSError), FileLock(home.sync_lock, wait=0.1):
            pass
    except LockTimeoutError:
        return True
    return False


def _warn(message: str) -> None:
    import logging

    logging.getLogger("agentlog").warning("%s", message)


def open_history(home: Home, root: str | None, remote: str | None = None) -> History:
    """Return the history, up to date for one repository, or for all if `root` is None.

    With `remote`, it is the one at that ClickHouse address.
    """
    if remote:
        from agentlog_query.clickhouse.address import parse_address
        from agentlog_query.clickhouse.history import RemoteHistory

        return RemoteHistory(home, parse_address(remote))
    return History(home, lambda: open_warehouse(root, home))


def open_checkout_history(home: Home, checkout: Checkout, remote: str | None = None) -> History:
    """Return the history, up to date for a checkout, which need not be the current one."""
    root = current_root(home)
    return open_history(home, root if root == checkout.root else None, remote)
