"""Writing the model's rows to the warehouse, and reading them back."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby, starmap
from math import inf

from msgspec.structs import astuple

from agentlog_query.model.rows import (
    CallRow,
    ChangeRow,
    CommandRow,
    EventRow,
    MessageRow,
    Row,
    RowT,
)
from agentlog_query.model.session_builder import SavedRows

_RECORD_IDS = """
    SELECT coalesce(record_id, substr(tool_call_id, length(?1) + 2)) FROM part WHERE session_id = ?1
    UNION ALL SELECT record_id FROM file_change WHERE session_id = ?1
    UNION ALL SELECT record_id FROM echoed_change WHERE session_id = ?1
"""
_CHANGES_WITHOUT_LINES = """
    SELECT rowid, tool_call_id, path FROM {} WHERE session_id = ? AND lines_added ISNULL
"""


def load_rows(
    db: sqlite3.Connection, row_type: type[RowT], where: str, *parameters: object, **computed: str
) -> Iterator[RowT]:
    """Yield the rows that match. A column named in `computed` is read as that SQL expression."""
    columns = ", ".join(computed.get(name, name) for name in row_type.__struct_fields__)
    query = f"SELECT {columns} FROM {row_type.TABLE} WHERE {where}"
    return starmap(row_type, db.execute(query, parameters))


def load_row(db: sqlite3.Connection, row_type: type[RowT], key: str) -> RowT | None:
    """Return the row whose first field is `key`."""
    return next(load_rows(db, row_type, f"{row_type.__struct_fields__[0]} = ?", key), None)


def save_rows(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    """Write rows of any tables. Each replaces the one with its key, but for events and commands."""
    row_type: type[Row]
    for row_type, group in groupby(rows, type):
        columns = row_type.__struct_fields__
        on_conflict = "IGNORE" if row_type in (EventRow, CommandRow) else "REPLACE"
        db.executemany(
            f"INSERT OR {on_conflict} INTO {row_type.TABLE} ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})",
            map(astuple, group),
        )


class StoredSession(SavedRows):
    """One session's rows in the warehouse, for a builder to add to."""

    def __init__(self, db: sqlite3.Connection, session_id: str) -> None:
        self._db, self._id = db, session_id

    def record_ids(self) -> set[str]:
        return {row[0] for row in self._db.execute(_RECORD_IDS, (self._id,))}

    def last_message(self, actor: str | None = None) -> MessageRow | None:
        last = "session_id = ? AND actor = coalesce(?, actor) ORDER BY seq DESC LIMIT 1"
        return next(load_rows(self._db, MessageRow, last, self._id, actor), None)

    def find(self, row_type: type[RowT], row_id: str) -> RowT | None:
        return load_row(self._db, row_type, row_id)

    def first_message_among(self, rows: list[Row]) -> float:
        """Return the lowest `seq` of the messages in these rows, and of their calls' messages."""
        messages = {row.id: row for row in rows if type(row) is MessageRow}
        others = {row.message_id for row in rows if type(row) is CallRow} - messages.keys()
        found = (*messages.values(), *(self.find(MessageRow, other) for other in others))
        return min((message.seq if message else 0 for message in found), default=inf)

    def save(self, rows: list[Row]) -> None:
        """Write a builder's rows. A call's change to a file replaces one that lacked its lines."""
        changed = {
            (r.tool_call_id, r.path) for r in rows if type(r) is ChangeRow and r.tool_call_id
        }
        for table in ("file_change", "echoed_change") if changed else ():
            earlier = self._db.execute(_CHANGES_WITHOUT_LINES.format(table), (self._id,))
            replaced = [(rowid,) for rowid, call, path in earlier if (call, path) in changed]
            self._db.executemany(f"DELETE FROM {table} WHERE rowid = ?", replaced)
        save_rows(self._db, rows)
