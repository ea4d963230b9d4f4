"""Telling a damaged warehouse from one that is busy, on a full disk, or was asked a bad query."""

from __future__ import annotations

import sqlite3

# Python before 3.11 gives no error code. A bad query can raise the plain class too.
_SIGNS = (
    "database disk image is malformed",
    "file is not a database",
    "malformed database schema",
    "unsupported file format",
    "invalid fts5 file format",
    "fts5: corruption",
    "fts5: missing row",
    "fts5: checksum mismatch",
    "vtable constructor failed: part_fts",
    "Could not decode to UTF-8 column",
)


def is_damage(error: BaseException | None) -> bool:
    """Tell whether an error, or one that led to it, says that the file is damaged."""
    while error:
        if isinstance(error, sqlite3.DatabaseError) and str(error).startswith(_SIGNS):
            return True
        # SQLite's message quotes the damaged bytes.
        if isinstance(error, UnicodeDecodeError) and error.object.startswith(b"malformed database"):
            return True
        error = error.__context__
    return False
