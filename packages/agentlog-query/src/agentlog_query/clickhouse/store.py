"""ClickHouse as a `Store`, and reading sessions' logs back from it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from typing import Any

from agentlog_query.clickhouse.address import Address
from agentlog_query.clickhouse.connection import Connection
from agentlog_query.clickhouse.scratch import SessionLog
from agentlog_query.clickhouse.tables import check_schema, live, nothing_pushed
from agentlog_query.clickhouse.words import joined, words_of
from agentlog_query.errors import RemoteError
from agentlog_query.filters.syntax import choice
from agentlog_query.model.words import has_words
from agentlog_query.people import my_addresses
from agentlog_query.scoping.conditions import IN_CHAIN, named_project
from agentlog_query.selection import Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, all_of, any_of, join
from agentlog_query.store import Store
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.projects import note_checkouts

_LINES = f"""
    SELECT session_id, _project, line FROM {live("record")} WHERE session_id IN ?
    ORDER BY session_id, _number
"""
# Pairs of sessions whose rows depend on each other. A fork's pair is its opening.
_RELATED = """
    SELECT id, spawned_by_session_id FROM session
        WHERE id IN ({0}) OR spawned_by_session_id IN ({0})
    UNION ALL SELECT id, 'opening ' || opening FROM session
        WHERE id IN ({0}) OR 'opening ' || opening IN ({0})
    UNION ALL SELECT parent_session_id, child_session_id FROM link
        WHERE parent_session_id IN ({0}) OR child_session_id IN ({0})
    UNION ALL SELECT session_id, origin_id FROM copied_history
        WHERE session_id IN ({0}) OR origin_id IN ({0})
    UNION ALL SELECT session_id, other_session_id FROM echoed_change
        WHERE session_id IN ({0}) OR other_session_id IN ({0})
"""
_IDS_PER_QUERY = 1000


class ClickHouse:
    def __init__(self, home: Home, address: Address, *, may_create: bool = False) -> None:
        if address.folder and not (may_create or os.path.isdir(address.folder)):
            raise nothing_pushed(address.address)
        self.home, self.address, self.db = home, address, Connection(home, address)
        self.project_at = cache(self._project_at)
        try:
            check_schema(self.db, may_create=may_create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.db.close()

    def logs(self, session_ids: Iterable[str]) -> dict[str, SessionLog]:
        """Return the logs of those sessions that are there."""
        logs: dict[str, SessionLog] = {}
        rows = self.db.execute_for(session_ids, _LINES)
        for session, project, line in rows:
            if session not in logs:
                logs[session] = SessionLog(session, project, [])
            logs[session].lines.append(line.encode())
        return logs

    def _project_at(self, root: str) -> str:
        return note_checkouts(self.home, [root]).project_at(root) or root

    def value(self, query: str, parameters: Sequence[Any] = ()) -> Any:
        return next((row[0] for row in self.db.execute(query, parameters)), None)

    def select_values(self, values: Iterable[object]) -> Sql:
        return Sql("SELECT arrayJoin(?)", (list(values),))

    def in_project(self, root: str | None) -> Sql:
        return Sql("s.project = ?", (self.project_at(root),)) if root else ALWAYS

    def sessions_with_text(self, text: str) -> Sql:
        return has_text(text).inside(f"SELECT session_id FROM {live('part')} WHERE {{}}")

    def fits_glob(self, column: str, pattern: str) -> Sql:
        if not set("*?[").intersection(pattern):
            return Sql("0")
        known = self.db.execute(f"SELECT DISTINCT {column} FROM message")
        with closing(sqlite3.connect(":memory:")) as db:
            fitting = [
                v for (v,) in known if db.execute("SELECT ? GLOB ?", (v, pattern)).fetchone()[0]
            ]
        return self.select_values(fitting).inside(f"m.{column} IN ({{}})")

    def has_message(self, in_range: Sql, candidates: Sql) -> Sql:
        spanning = candidates.inside("SELECT id FROM session s WHERE {}")
        if not self.value(*spanning.inside("{} LIMIT 1")):
            return Sql("0")
        below = any_of(
            spanning.inside(f"{column} IN ({{}})") for column in ("id", "root_session_id")
        )
        own = below.inside("session_id IN (SELECT id FROM session WHERE {})")
        active = all_of([own, in_range]).inside("SELECT session_id FROM message m WHERE {}")
        tops = active.inside("SELECT root_session_id FROM session WHERE id IN ({})")
        return any_of(each.inside("s.id IN ({})") for each in (active, tops))

    def own_condition(self, field: str | None, typed: str, selection: Selection) -> Sql | None:
        has = choice("has", typed) if field == "has" else None
        if field in ("goal", "outcome") or has == "correction":
            raise not_supported(f"{field}:{typed}, which needs model labels,")
        if has == "retry":
            return Sql(f"SELECT id FROM {live('session')} WHERE has_retry").inside(IN_CHAIN)
        if field == "user" and typed.lower() == "me":
            mine = my_addresses(self.home, os.path.abspath(selection.cwd))
            return self.select_values(sorted(mine)).inside("s.user IN ({})")
        if field == "project":
            folder = os.path.join(selection.cwd, os.path.expanduser(typed))
            checkout = typed.startswith((".", "~", "/")) and find_checkout(self.home, folder)
            return self.in_project(checkout.root) if checkout else named_project(typed)
        return self._changed_file(typed, selection) if field == "file" else None

    def changes_in_project(self, root: str | None, columns: str, *conditions: Sql) -> Sql:
        """Return a SELECT from the changes of a checkout's project, or of all with None."""
        in_project = Sql("_project = ?", (self.project_at(root),)) if root else ALWAYS
        where = all_of([in_project, *conditions])
        return where.inside(f"SELECT DISTINCT {columns} FROM {live('file_change')} WHERE {{}}")

    def _changed_file(self, typed: str, selection: Selection) -> Sql:
        from agentlog_query.provenance.file_filter import matching_names
        from agentlog_query.provenance.paths import locate

        location = locate(self.home, typed, selection.cwd)
        root = selection.root and location.checkout.root
        known = {path for (path,) in self.db.execute(*self.changes_in_project(root, "path"))}
        moves = self.changes_in_project(root, "moved_from, path, at", Sql("moved_from IS NOT NULL"))
        names = sorted(known & matching_names(location, typed, known, self.db.execute(*moves)))
        starts = range(0, len(names), _IDS_PER_QUERY)
        is_named = any_of(Sql("path IN ?", (names[n : n + _IDS_PER_QUERY],)) for n in starts)
        return self.changes_in_project(root, "session_id", is_named).inside(IN_CHAIN)


def has_text(text: str) -> Sql:
    """Return the condition on a part for one word or phrase. A closing `*` makes it a prefix."""
    if not has_words(text):
        return Sql("position(text, ?) > 0", (text,))
    words = words_of(text)
    whole = [word.decode() for word in (words[:-1] if text.endswith("*") else words)]
    conditions = [Sql("hasAllTokens(words, ?)", (whole,))] if whole else []
    if len(whole) != 1 or len(words) != 1:
        conditions.append(Sql("position(words, ?) > 0", (phrase_of(text),)))
    return all_of(conditions)


def phrase_of(text: str) -> str:
    """Return what a word or phrase looks like among a part's `words`."""
    return joined(words_of(text))[: -1 if text.endswith("*") else None]


def with_related(stores: Sequence[Store], session_ids: Iterable[str]) -> set[str]:
    """Return some sessions, and all that must be indexed with them, such as subagents."""
    found = set(session_ids)
    waiting = sorted(found)
    while waiting:
        asked, waiting = waiting[:_IDS_PER_QUERY], waiting[_IDS_PER_QUERY:]
        for store in stores:
            wanted = store.select_values(asked).inside("WITH wanted AS ({})")
            query = join(" ", [wanted, Sql(_RELATED.format("SELECT * FROM wanted"))])
            new = {each for pair in store.db.execute(*query) for each in pair if each} - found
            found.update(new)
            waiting += new
    return {each for each in found if not each.startswith("opening ")}


def not_supported(what: str) -> RemoteError:
    return RemoteError(
        f"{what} is not supported with --remote;"
        " `agentlog pull ADDRESS FILTER` brings sessions home for that"
    )
