"""From paths as users type them to the paths of `file_change`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from agentlog_query.sql_parts import Sql
from agentlog_query.warehouse import Warehouse
from agentlog_writer.checkouts import find_checkout


def changed_file_condition(
    warehouse: Warehouse, typed: Sequence[str], root: str | None, cwd: str
) -> Sql:
    """Return the condition on `file_change c` and its `session o` for any of the typed paths."""
    paths = [spelling for path in typed for spelling in (path, _in_checkout(path, cwd))]
    return Sql(f"c.path IN ({', '.join('?' * len(paths))})", tuple(paths))


def _in_checkout(path: str, cwd: str) -> str:
    absolute = os.path.realpath(os.path.join(cwd, path))
    checkout = find_checkout(absolute)
    return (os.path.relpath(absolute, checkout.top) if checkout else absolute).replace(os.sep, "/")
