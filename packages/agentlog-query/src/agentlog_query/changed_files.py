"""The files that sessions changed, each under the name that it has now."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from typing import Any

from agentlog_query.projects import checkouts_of
from agentlog_query.provenance.file_filter import current_names
from agentlog_query.scoping.relations import Listing, scoped_rows
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import find_checkout

_BY_SESSION = """
    SELECT path, s.project, (SELECT name FROM project WHERE id = s.project) AS project_name,
        s.root_session_id AS session, count(*) AS changes, total(lines_added) AS lines_added,
        total(lines_removed) AS lines_removed, max(at) AS at
    FROM changes c JOIN session s ON s.id = c.session_id GROUP BY path, s.project, session
"""


def list_changed_files(
    warehouse: Warehouse, selection: Selection, containing: str, limit: int, offset: int
) -> Listing:
    """Return the files with a text in any of their names, the most recently changed first."""
    rows = scoped_rows(warehouse, selection, Sql(_BY_SESSION), 0).rows
    names = {each: _names_in(warehouse, each) for each in {row["project"] for row in rows}}
    by_file: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        project, logged = row["project"], str(row["path"])
        by_file[project, names[project].get(logged, logged)].append(row)
    wanted = _folded(containing)
    found = [
        (path, own)
        for (_, path), own in by_file.items()
        if not wanted or any(wanted in _folded(name) for name in {path, *(r["path"] for r in own)})
    ]
    found.sort(key=lambda each: (-max(row["at"] for row in each[1]), each[0]))
    page = [_summed(*each) for each in found[offset : offset + limit]]
    return Listing(page, len(found) > offset + limit, len(found))


def _names_in(warehouse: Warehouse, project: str) -> dict[str, str]:
    root = next(filter(os.path.isdir, checkouts_of(warehouse, project)), None)
    checkout = root and find_checkout(warehouse.home, root)
    return current_names(warehouse, checkout) if checkout else {}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _summed(path: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    counts = ("changes", "lines_added", "lines_removed")
    return {
        **max(rows, key=lambda row: row["at"]),
        **{name: int(sum(row[name] for row in rows)) for name in counts},
        "path": path,
        "former_names": sorted({row["path"] for row in rows} - {path}),
        "sessions": len({row["session"] for row in rows}),
    }
