"""The commits that sessions made, or that their pull requests became, going by their own logs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from agentlog_query.provenance._git import Commit
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.warehouse import Warehouse

_EVENTS = """
    SELECT s.root_session_id, e.at, e.kind, CAST(
        json_extract(data_json, CASE e.kind WHEN 'commit' THEN '$.commit' ELSE '$.url' END) AS TEXT)
    FROM session s JOIN event e ON e.session_id = s.id
    WHERE (kind = 'commit' OR kind = 'pull_request' AND instr(lower(data_json), s.project || '/'))
        AND {}
"""
# How hosts name a pull request in the subject of its merge, or of its squashed commit.
_PULL_REQUEST_NUMBER = r"^Merge pull request #(\d+)|\(#(\d+)\)$"
_SHORTEST_ID = 7


def published_commits(
    warehouse: Warehouse, sessions: Sql, commits: Sequence[Commit]
) -> Iterator[tuple[str, int, Commit]]:
    """Yield a top-level session, the time of its call, and the commit that came of it.

    `sessions` is a condition on `session s`.
    """
    by_name: dict[str, list[Commit]] = defaultdict(list)
    for commit in commits:
        for name in _names(commit):
            by_name[name].append(commit)
    if warehouse.unfetched:
        warehouse.unfetched.note("commit", by_name)
    for top, at, kind, value in warehouse.db.execute(*sessions.inside(_EVENTS)) if commits else ():
        if kind == "commit":
            found = [
                c for c in by_name.get(str(value)[:_SHORTEST_ID], ()) if c.id.startswith(value)
            ]
        else:
            found = by_name.get("#" + str(value).rpartition("/")[2], [])
        yield from ((top, at, commit) for commit in found)


def _names(commit: Commit) -> Iterable[str]:
    number = "#" in commit.subject and re.search(_PULL_REQUEST_NUMBER, commit.subject)
    return commit.id[:_SHORTEST_ID], *([f"#{number[1] or number[2]}"] if number else [])
