"""The description of a table, from which its SQL and its documentation both come."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    note: str


class Table(NamedTuple):
    """`columns` has a line each: name, type (`_` for a space) and a note."""

    name: str
    about: str
    columns: str
    key: str = ""
    indexes: tuple[str, ...] = ()
    # True if the rows come from the logs of the session in `session_id`, and go with it.
    per_session: bool = False
    # Replaces the CREATE TABLE statement.
    definition: tuple[str, ...] = ()

    def parsed_columns(self) -> list[Column]:
        rows = ([*line.split(None, 2), ""][:3] for line in self.columns.strip().splitlines())
        return [Column(name, kind.replace("_", " "), note) for name, kind, note in rows]

    def statements(self) -> Iterator[str]:
        if self.definition:
            yield from self.definition
            return
        parts = [f"{column.name} {column.type}" for column in self.parsed_columns()]
        parts += [f"PRIMARY KEY ({self.key})"] if self.key else []
        # A key of several columns is nearly the whole row, which a rowid table would hold twice.
        options = " WITHOUT ROWID" if "," in self.key else ""
        yield f"CREATE TABLE {self.name} ({', '.join(parts)}){options}"
        for number, index in enumerate(self.indexes, 1):
            yield f"CREATE INDEX {self.name}_{number} ON {self.name} {index}"
