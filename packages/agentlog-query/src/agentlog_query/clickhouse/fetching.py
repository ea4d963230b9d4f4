"""Fetching the sessions that a question needs, so that the local code can answer it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from agentlog_query.clickhouse.scratch import ScratchWarehouse
from agentlog_query.clickhouse.store import ClickHouse, with_related
from agentlog_query.clickhouse.tables import live
from agentlog_query.sqlite.sql_parts import Sql

T = TypeVar("T")

# By what `Unfetched.note` takes: the table to look in, and the condition for some values.
_WANTED = {
    "path": ("file_change", "path IN ?"),
    "source_id": ("session", "source_id IN ?"),
    "commit": (
        "event",
        """kind IN ('commit', 'pull_request') AND if(kind = 'commit',
            substr(JSONExtractString(data_json, 'commit'), 1, 7),
            '#' || extract(JSONExtractString(data_json, 'url'), '[^/]*$')) IN ?""",
    ),
}


class FetchedSessions:
    """A scratch warehouse that grows as it is asked, and the `Unfetched` rest of its history."""

    def __init__(self, remote: ClickHouse) -> None:
        self._remote, self.warehouse = remote, ScratchWarehouse(remote.home)
        self.warehouse.unfetched = self
        self._fetched: set[str] = set()
        self._noted: dict[str, set[str]] = defaultdict(set)
        self._looked_up: dict[str, set[str]] = defaultdict(set)
        self._ask = cache(lambda query: remote.db.execute(*query))

    def fetch(self, session_ids: Iterable[str]) -> bool:
        """Fetch sessions with their subagents and origins, and tell whether any was new."""
        if missing := set(session_ids) - self._fetched:
            related = with_related([self._remote], missing) - self._fetched
            self.warehouse.add(self._remote.logs(related).values())
            self._fetched.update(related)
        return bool(missing)

    def traced(self, root: str, question: Callable[[], T]) -> T:
        """Ask about a checkout's lines, again and again until nothing more is wanted."""
        self.warehouse.learn_checkout(root)
        project = self._remote.project_at(root)
        while True:
            answer, wanted = question(), set[str]()
            for kind, (table, condition) in _WANTED.items():
                values = self._noted.pop(kind, set()) - self._looked_up[kind]
                self._looked_up[kind].update(values)
                where = f"{condition} AND _project = ?"
                query = f"SELECT DISTINCT _session_id FROM {live(table)} WHERE {where}"
                wanted.update(row[0] for row in self._remote.db.execute_for(values, query, project))
            if not self.fetch(wanted):
                return answer

    def note(self, kind: str, values: Iterable[str]) -> None:
        self._noted[kind].update(values)

    def first_session_at(self, root: str) -> int | None:
        query = self._remote.in_project(root).inside(
            "SELECT min(started_at) FROM session s WHERE {}"
        )
        at: int | None = self._ask(query)[0][0]
        return at

    def changed_paths(self, root: str) -> set[str]:
        return {path for (path,) in self._ask(self._remote.changes_in_project(root, "path"))}

    def created_paths(self, root: str, since: int, until: int) -> set[str]:
        created = Sql("op = 'created' AND at BETWEEN ? AND ?", (since, until))
        rows = self._ask(self._remote.changes_in_project(root, "path", created))
        return {path for (path,) in rows if not path.startswith(("/", "~"))}
