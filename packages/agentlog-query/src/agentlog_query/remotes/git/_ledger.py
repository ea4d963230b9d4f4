"""Which records this machine's ref holds, so that a push need not download it to find out.

It is only a cache. It describes one commit, and learns from the remote whenever the ref is at
another. It holds hashes, and no text or id of any session.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agentlog_format import LogReader
from agentlog_query.remotes.git._layout import RefReader
from agentlog_query.remotes.git._repository import Repository
from agentlog_query.remotes.outgoing import RECORD_KEY_BYTES, record_key
from agentlog_writer.home.files import open_private

# `stamp` is that of the session's own logs when the ref last had all of their records.
_TABLES = """
    CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS session (
        key TEXT PRIMARY KEY, stamp TEXT, is_forgotten INTEGER, tree_group TEXT, last_number INTEGER
    );
    CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, record_keys BLOB);
"""


class SentSession(NamedTuple):
    group: str
    last_number: int
    record_keys: set[bytes]


class Ledger:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            os.close(open_private(path))
        self._db = sqlite3.connect(path)

    def close(self) -> None:
        self._db.close()

    def create_tables(self) -> None:
        self._db.executescript(_TABLES)

    def state(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_state(self, name: str, value: str | None) -> None:
        with self._db:
            self._db.execute("REPLACE INTO state VALUES (?, ?)", (name, value))

    def stamps(self) -> dict[str, str | None]:
        """Return the stamp of every session in the ref, by key."""
        return dict(self._db.execute("SELECT key, stamp FROM session"))

    def set_stamps(self, stamps: Mapping[str, str]) -> None:
        with self._db:
            self._db.executemany("UPDATE session SET stamp = ?2 WHERE key = ?1", stamps.items())

    def forgotten(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM session WHERE is_forgotten")}

    def find(self, key: str) -> SentSession | None:
        query = "SELECT tree_group, last_number, record_keys FROM session NATURAL JOIN records"
        if not (row := self._db.execute(f"{query} WHERE key = ?", (key,)).fetchone()):
            return None
        group, last_number, packed = row
        starts = range(0, len(packed), RECORD_KEY_BYTES)
        return SentSession(group, last_number, {packed[i : i + RECORD_KEY_BYTES] for i in starts})

    def move_to(self, repository: Repository, commit: str | None) -> None:
        """Describe another commit, whose new files the repository has; or, with None, no ref."""
        old, reader, db = self.state("commit"), RefReader(repository), self._db
        if old == commit:
            return
        with db:
            if not (commit and repository.has(old)):
                old = None
                db.execute("DELETE FROM session")
            for folder in reader.changes(old, commit) if commit else ():
                known = None if folder.is_whole else self.find(folder.key)
                keys = known.record_keys if known else set()
                for line in reader.lines(folder):
                    keys.update(map(record_key, LogReader().decode(line)))
                row = folder.key, folder.is_forgotten, folder.group, folder.last_number
                db.execute("REPLACE INTO session VALUES (?, NULL, ?, ?, ?)", row)
                db.execute("REPLACE INTO records VALUES (?, ?)", (folder.key, b"".join(keys)))
            self.set_state("commit", commit)
