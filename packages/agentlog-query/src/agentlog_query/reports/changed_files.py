"""The files that the selected sessions changed."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_query.scoping.relations import scoped
from agentlog_query.selection import Page, Selection
from agentlog_query.sqlite.sql_parts import Sql, limit_clause
from agentlog_query.warehouse import Warehouse


class FileActivity(NamedTuple):
    repo_root: str | None
    path: str
    changes: int
    sessions: int
    lines_added: int
    lines_removed: int
    last_at: int


_FILES = """
    SELECT s.repo_root, path, count(*), count(DISTINCT s.root_session_id),
        CAST(total(lines_added) AS INTEGER), CAST(total(lines_removed) AS INTEGER), max(at)
    FROM changes c JOIN session s ON s.id = c.session_id WHERE instr(lower(path), lower(?))
    GROUP BY path, s.repo_root ORDER BY max(at) DESC, path
"""


def list_changed_files(
    warehouse: Warehouse, selection: Selection, containing: str, limit: int = 0, offset: int = 0
) -> Page[FileActivity]:
    """Return the files whose path contains a text, the most recently changed first."""
    query = scoped(warehouse, selection, Sql(_FILES, (containing,)), limit_clause(limit, offset))
    return Page(map(FileActivity._make, warehouse.db.execute(*query)), limit)
