"""Opening the warehouse, and keeping it level with the session logs."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentlog_format.layout import home_folder
from agentlog_query.errors import WarehouseError
from agentlog_query.log_folders import changed_folders, removals_changed
from agentlog_writer.files import open_private

SCHEMA_VERSION = 1
BUSY_SECONDS = 60


def warehouse_path() -> Path:
    return home_folder() / "warehouse.db"


class Warehouse:
    """The user's one warehouse, created or migrated as it is opened.

    >>> with Warehouse() as warehouse:
    ...     warehouse.refresh()
    ...     hits = search(warehouse, "jwt refactor")
    """

    def __init__(self) -> None:
        self.path = warehouse_path()
        # Only if it is missing: closing any descriptor drops this process's locks on the file.
        if not self.path.exists():
            os.close(open_private(self.path))
        self.db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            if self._version() != SCHEMA_VERSION:
                self._migrate()
            self.db.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            self.db.close()
            raise

    def __enter__(self) -> Warehouse:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def value(self, query: str, parameters: Sequence[Any] = ()) -> Any:
        """Return the first column of a query's first row, or None."""
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Run a block as one transaction. SQLite's write lock is also the indexer's lock."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield self.db

    def state(self, name: str) -> Any:
        return self.value("SELECT value FROM index_state WHERE name = ?", (name,))

    def set_state(self, name: str, value: str | None) -> None:
        self.db.execute("INSERT OR REPLACE INTO index_state VALUES (?, ?)", (name, value))

    def is_behind(self, root: str | None = None) -> bool:
        """Tell whether `refresh` has work to do."""
        return removals_changed(self) or bool(changed_folders(self, root))

    def refresh(self, root: str | None = None) -> None:
        """Index what is new in the home folder's logs and in a repository's, or in all of them."""
        if removals_changed(self):
            from agentlog_query.index.erase import apply_removals

            apply_removals(self)
        if changed := changed_folders(self, root):
            from agentlog_query.index.indexer import Indexer

            Indexer(self).index_folders(changed)

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self) -> None:
        from agentlog_query._migrations import STEPS

        if self._version() > SCHEMA_VERSION:
            raise WarehouseError(
                f"{self.path} is from a newer agentlog; upgrade agentlog to use it"
            )
        self._use_write_ahead_log()
        with self.writing() as db:
            for step in STEPS[self._version() :]:
                step(db)
            db.execute(f"PRAGMA user_version = {len(STEPS)}")

    def _use_write_ahead_log(self) -> None:
        from agentlog_writer.locks import FileLock

        # SQLite does not wait for a rival when it changes the journal mode.
        with FileLock(self.path.with_name("warehouse.lock")):
            self.db.execute("PRAGMA page_size = 8192")
            self.db.execute("PRAGMA journal_mode = WAL")
