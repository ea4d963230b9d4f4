"""Opening the warehouse's SQLite file, and the state that it keeps about itself."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from agentlog_query.errors import WarehouseError
from agentlog_query.sqlite import states
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.files import PRIVATE_FILE, open_private
from agentlog_writer.home.locks import FileLock

SCHEMA_VERSION = 3
BUSY_SECONDS = 60

_Opened = TypeVar("_Opened", bound="Database")


def file_identity(path: Path) -> int | None:
    """Return the inode, which changes when a damaged warehouse is replaced by a new file."""
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def read_steps() -> list[list[str]]:
    """Return the statements of each migration, oldest first. `PRAGMA user_version` counts them.

    Each is a file, `migrations/<version>_<name>.sql`. A released one never changes. None of them
    reaches labels.db: see `label_file`.
    """
    files = Path(__file__).with_name("migrations").glob("*.sql")
    paths = sorted(files, key=lambda path: int(path.name.split("_")[0]))
    return [list(_statements(path.read_text("utf-8"))) for path in paths]


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction that makes a migration atomic."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


class Database:
    """A connection to the warehouse's file, which is created or migrated as it is opened."""

    def __init__(self, home: Home | None = None) -> None:
        self.home = home = home or default_home()
        self.path = home.warehouse
        self._connect()
        try:
            if self._version() != SCHEMA_VERSION:
                self._migrate()
            self.db.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            self.db.close()
            raise

    def __enter__(self: _Opened) -> _Opened:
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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Within the block, every query sees the warehouse as the first one did."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def state(self, name: str) -> Any:
        return self.value("SELECT value FROM index_state WHERE name = ?", (name,))

    def set_state(self, name: str, value: str | None) -> None:
        self.db.execute("INSERT OR REPLACE INTO index_state VALUES (?, ?)", (name, value))

    def current_stamp(self, name: str) -> str | None:
        return states.STAMPS[name](self.home)

    def is_stale(self, *names: str) -> bool:
        """Tell whether any of these states calls for work; with no names, whether any does."""
        return any(self.state(name) != self.current_stamp(name) for name in names or states.STAMPS)

    def listed(self, name: str) -> list[str]:
        """Return a state that is a list."""
        return list(json.loads(self.state(name) or "[]"))

    def set_list(self, name: str, items: set[str]) -> None:
        self.set_state(name, json.dumps(sorted(items)) if items else None)

    def add_to_list(self, name: str, items: Iterable[str]) -> None:
        with self.writing():
            self.set_state(name, json.dumps([*self.listed(name), *items]))

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """Within the block, wait this long for another process's transaction."""
        before = self.value("PRAGMA busy_timeout")
        self.db.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            self.db.execute(f"PRAGMA busy_timeout = {before}")

    def _connect(self) -> None:
        # Retry if the file was replaced meanwhile, or we would use it with the new file's WAL.
        while True:
            # Only if it is missing: closing any descriptor drops this process's locks on the file.
            if not self.path.exists():
                os.close(open_private(self.path))
            self.identity, self.address = file_identity(self.path), f"{self.path.as_uri()}?mode=ro"
            self.db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
            try:
                self._version()
            except sqlite3.DatabaseError as error:
                self.db.close()
                if not self._can_read_alone(error):
                    raise
                self.address += "&immutable=1"
                self.db = sqlite3.connect(self.address, uri=True, isolation_level=None)
            if file_identity(self.path) == self.identity:
                return
            self.db.close()

    def _can_read_alone(self, error: sqlite3.DatabaseError) -> bool:
        """A full or read-only disk denies SQLite its side files. With no WAL, none is needed."""
        is_denied = any(words in str(error) for words in ("I/O", "full", "readonly", "unable to"))
        with suppress(FileNotFoundError):
            return is_denied and not os.path.getsize(f"{self.path}-wal")
        return is_denied

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self) -> None:
        self._refuse_if_newer()
        self._use_write_ahead_log()
        with self.writing() as db:
            # Another process, perhaps of a newer release, may have migrated it meanwhile.
            self._refuse_if_newer()
            version = self._version()
            for statements in read_steps()[version:]:
                for statement in statements:
                    db.execute(statement)
            if not version:
                self.set_state(states.RULES, self.current_stamp(states.RULES))
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _refuse_if_newer(self) -> None:
        if self._version() > SCHEMA_VERSION:
            raise WarehouseError(
                f"{self.path} is from a newer agentlog; upgrade agentlog to use it"
            )

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for another process when it changes the journal mode.
        with FileLock(self.home.warehouse_lock):
            self.path.chmod(PRIVATE_FILE)
            self.db.execute("PRAGMA page_size = 8192")
            self.db.execute("PRAGMA journal_mode = WAL")
