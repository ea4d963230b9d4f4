"""The description of a table. A test holds it to what the migrations build."""

from __future__ import annotations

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
    # True if the rows come from the logs of the session in `session_id`, and go with it.
    per_session: bool = False
    # True if its rows follow from another table's.
    is_view: bool = False

    def parsed_columns(self) -> list[Column]:
        rows = ([*line.split(None, 2), ""][:3] for line in self.columns.strip().splitlines())
        return [Column(name, kind.replace("_", " "), note) for name, kind, note in rows]
