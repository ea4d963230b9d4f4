"""Telling a damaged database from one that is busy or was asked a bad query, and replacing it."""

from __future__ import annotations

import sqlite3
from contextlib import suppress
from pathlib import Path

from agentlog_format.times import now_ms
from agentlog_writer.home import Home

_SIDE_FILES = ("-wal", "-shm", "-journal")
# Python before 3.11 gives no error code, and a bad query can raise DatabaseError too.
_DAMAGE_MESSAGES = (
    "database disk image is malformed",
    "file is not a database",
    "malformed database schema",
    "unsupported file format",
    "invalid fts5 file format",
    "fts5: corruption",
    "fts5: missing row",
    "fts5: checksum mismatch",
    "vtable constructor failed: part_fts",
    "vtable constructor failed: passage_fts",
    "Could not decode to UTF-8 column",
)


def is_damage(error: BaseException | None) -> bool:
    """Tell whether an error, or one that led to it, says that the file is damaged."""
    while error:
        if isinstance(error, sqlite3.DatabaseError) and str(error).startswith(_DAMAGE_MESSAGES):
            return True
        # SQLite's message quotes the damaged bytes.
        if isinstance(error, UnicodeDecodeError) and error.object.startswith(b"malformed database"):
            return True
        error = error.__context__
    return False


def move_aside(path: Path) -> Path:
    """Rename a database and SQLite's files beside it, and return its new path."""
    aside = path.with_name(f"{path.stem}-set-aside-{now_ms()}.db")
    # The database first, so that no process opens it without its WAL.
    path.rename(aside)
    for suffix in _SIDE_FILES:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def set_aside_files(home: Home) -> list[Path]:
    return sorted(home.path.glob("*-set-aside-*.db"))


def delete_set_aside(home: Home) -> None:
    """Remove the set-aside databases: they cannot be edited, and hold what is being removed."""
    for path in set_aside_files(home):
        for suffix in (*_SIDE_FILES, ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
