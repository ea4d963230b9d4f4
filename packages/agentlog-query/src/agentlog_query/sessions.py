"""Finding and listing sessions."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from agentlog_format.layout import whole_log_name
from agentlog_query.errors import NotFoundError
from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.filters.syntax import Term
from agentlog_query.scoping.conditions import session_condition
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.shared_queries import label_value
from agentlog_query.sqlite.sql_parts import Sql, in_repository, join, limit_clause
from agentlog_query.store import Store
from agentlog_query.warehouse import Warehouse

_MAX_CANDIDATES = 8
# Of the sessions that share an opening, the one that counts it has the earliest first message.
_ORIGINS = """
    SELECT origin_id FROM copied_history JOIN session ON id = origin_id WHERE session_id = ?1
    UNION SELECT id FROM (
        SELECT other.id FROM session own JOIN session other ON other.opening = own.opening
            JOIN message m ON m.session_id = other.id AND m.seq = 0
        WHERE own.id = ?1 ORDER BY m.created_at, other.id != ?1 LIMIT 1
    ) WHERE id != ?1
"""
_BY_PREFIX = """
    SELECT id, source_id = ?, {}, short_id = ? FROM session s WHERE substr(id, 1, length(?)) = ?
        OR substr(source_id, 1, length(?)) = ? OR substr(short_id, 1, length(?)) = ?
"""


class SessionInfo(NamedTuple):
    """A session. Its `tool_calls` and changed `files` include those of its subagents."""

    session: str
    short_id: str
    agent: str
    title: str | None
    origin: str
    project_dir: str | None
    repo_root: str | None
    parent: str | None
    persona: str | None
    started_at: int
    ended_at: int
    prompts: int
    tool_calls: int
    subagents: int
    files: list[str]
    # Model-labelled; None until `agentlog labels run`.
    model_summary: str | None = None
    # The address and name of the person who ran it.
    user: str | None = None
    user_name: str | None = None
    # The branch on which it made the most requests, or else its last one.
    branch: str | None = None
    project: str | None = None
    project_name: str | None = None


class SessionSetup(NamedTuple):
    """What a session worked with. `servers` are the MCP servers offered to it or called by it."""

    models: list[str]
    branches: list[str]
    servers: list[str]


class SessionLabels(NamedTuple):
    goal: str | None
    outcome: str | None


_CHAIN = "SELECT id FROM session WHERE root_session_id = s.id UNION SELECT s.id"
_USED = """
    SELECT {0} FROM usage_slot WHERE session_id = {1} AND {0} NOTNULL
    GROUP BY 1 ORDER BY sum(requests) DESC
"""
_INFO = f"""
    SELECT s.id, s.short_id, s.harness, s.title, s.origin, s.project_dir, s.repo_root,
        s.spawned_by_session_id, s.agent, s.started_at, s.ended_at,
        (SELECT count(*) FROM turn WHERE session_id = s.id AND is_prompt),
        (SELECT count(*) FROM tool_call WHERE session_id IN ({_CHAIN})),
        (SELECT count(*) - 1 FROM ({_CHAIN})),
        {label_value("s.id", "summary")}, s.user, s.user_name,
        coalesce(({_USED.format("git_branch", "s.id")}), (
            SELECT git_branch FROM message WHERE session_id = s.id AND git_branch NOTNULL
            ORDER BY seq DESC LIMIT 1)),
        s.project, (SELECT name FROM project WHERE id = s.project)
    FROM session s WHERE s.id = ?
"""
_FILES = f"""
    SELECT path FROM session s JOIN file_change ON session_id IN ({_CHAIN})
    WHERE s.id = ? GROUP BY path ORDER BY min(at), min(file_change.rowid)
"""
_CALLED_SERVERS = "SELECT DISTINCT server FROM tool_call WHERE session_id = ? AND server NOTNULL"
_OFFERS = "SELECT data_json FROM event WHERE session_id = ? AND kind = 'tools-offered'"
_SESSION_LABELS = f"SELECT {', '.join(label_value('?1', name) for name in SessionLabels._fields)}"


def describe_session(warehouse: Warehouse, session_id: str) -> SessionInfo:
    """Return the session with this full id."""
    row = warehouse.db.execute(_INFO, (session_id,)).fetchone()
    if row is None:
        raise NotFoundError(f"no session {session_id!r}; `agentlog log` lists them")
    files = [path for (path,) in warehouse.db.execute(_FILES, (session_id,))]
    before = SessionInfo._fields.index("files")
    return SessionInfo._make((*row[:before], files, *row[before:]))


def session_setup(warehouse: Warehouse, session_id: str) -> SessionSetup:
    def column(query: str) -> list[str]:
        return [row[0] for row in warehouse.db.execute(query, (session_id,))]

    offers = (json.loads(data).get("added") for data in column(_OFFERS))
    tools = (str(name) for names in offers if isinstance(names, list) for name in names)
    offered = {name.split("__")[1] for name in tools if name.startswith("mcp__")}
    servers = sorted(offered.union(column(_CALLED_SERVERS)))
    models, branches = (column(_USED.format(name, "?")) for name in ("model", "git_branch"))
    return SessionSetup(models, branches, servers)


def copied_from(warehouse: Warehouse, session_id: str) -> list[str]:
    """Return the logged sessions whose history a fork copied, and which alone show it."""
    return [origin for (origin,) in warehouse.db.execute(_ORIGINS, (session_id,))]


def session_labels(warehouse: Warehouse, session_id: str) -> SessionLabels:
    return SessionLabels._make(warehouse.db.execute(_SESSION_LABELS, (session_id,)).fetchone())


def session_ids(
    store: Store, selection: Selection = EVERYTHING, limit: int = 0, offset: int = 0
) -> Page[str]:
    """Return the selected ids, newest first. Subagents are listed only if asked for."""
    where = session_condition(store, selection)
    if not any(_asks_for_subagents(store, term) for term in selection.terms()):
        where = where.inside("s.root_session_id = s.id AND {}")
    query = where.inside("SELECT s.id FROM session s WHERE {} ORDER BY s.started_at DESC, s.id")
    rows = store.db.execute(*join(" ", [query, limit_clause(limit, offset)]))
    return Page((row[0] for row in rows), limit)


def _asks_for_subagents(store: Store, term: Term) -> bool:
    """Tell whether a term is `by:agent`, or `agent:` with a persona's name."""
    values = [] if term.negated else [value.lower() for value in term.values]
    if term.field == "agent":
        is_agent = "SELECT 1 FROM session WHERE harness = ? LIMIT 1"
        return not all(store.value(is_agent, (value,)) for value in values)
    return term.field == "by" and "agent" in values


def list_sessions(
    warehouse: Warehouse, selection: Selection = EVERYTHING, limit: int = 0, offset: int = 0
) -> Page[SessionInfo]:
    """Return the selected sessions, newest first."""
    ids = session_ids(warehouse, selection, limit, offset)
    return ids.map(lambda session_id: describe_session(warehouse, session_id))


def session_spans(store: Store, selection: Selection) -> dict[str, tuple[int, int]]:
    """Return when each selected session started and ended."""
    ids = store.select_values(session_ids(store, selection).rows)
    query = ids.inside("SELECT id, started_at, ended_at FROM session WHERE id IN ({})")
    return {session: (start, end) for session, start, end in store.db.execute(*query)}


def message_times(warehouse: Warehouse, session_id: str) -> list[int]:
    """Return when a session and its subagents were active."""
    query = """SELECT created_at FROM session o JOIN message m ON m.session_id = o.id
        WHERE o.id = ?1 OR o.root_session_id = ?1"""
    return [at for (at,) in warehouse.db.execute(query, (session_id,))]


def top_session(store: Store, session_id: str) -> str:
    """Return the session at the top of a subagent's chain; any other session is its own."""
    top = store.value("SELECT root_session_id FROM session WHERE id = ?", (session_id,))
    return str(top or session_id)


def log_names(warehouse: Warehouse, session_ids: list[str]) -> set[str]:
    """Return the file names of some sessions' logs."""
    query = "SELECT path FROM log_file WHERE session_id = ?"
    rows = (row for each in session_ids for row in warehouse.db.execute(query, (each,)))
    return {whole_log_name(os.path.basename(path)) for (path,) in rows}


def with_subagents(warehouse: Warehouse, session_id: str) -> list[str]:
    """Return a session's id, then those of all subagents below it, oldest first."""
    rows = warehouse.db.execute(
        """WITH RECURSIVE below (id, started_at) AS (
            SELECT ?1, NULL
            UNION SELECT s.id, s.started_at FROM session s JOIN below
                ON s.spawned_by_session_id = below.id AND s.id != ?1
        ) SELECT id FROM below ORDER BY started_at, id""",
        (session_id,),
    )
    return [row[0] for row in rows]


def sessions_in_folder(warehouse: Warehouse, folders: Iterable[str]) -> list[str]:
    """Return the sessions, without their subagents, that ran in one of the folders or below."""
    prefixes = tuple(os.path.join(folder, "") for folder in folders)
    rows = warehouse.db.execute(
        "SELECT id, root_session_id, project_dir, repo_root FROM session ORDER BY started_at DESC"
    )
    inside = {
        own: top
        for own, top, *dirs in rows
        if any(d and (d + os.sep).startswith(prefixes) for d in dirs)
    }
    # Never include a parent from another folder: a log can name any session as its parent.
    return [own for own, top in inside.items() if own == top or top not in inside]


def short_ids(
    warehouse: Warehouse, prefix: str, root: str | None, limit: int
) -> list[tuple[str, str | None]]:
    """Return the newest short ids that begin with `prefix`, each with its session's title."""
    return warehouse.db.execute(
        "SELECT short_id, title FROM session s WHERE substr(short_id, 1, length(?1)) = ?1"
        f" AND (?2 ISNULL OR {in_repository('?2')}) ORDER BY started_at DESC LIMIT ?3",
        (prefix, root, limit),
    ).fetchall()


def find_session(store: Store, typed: str, root: str | None = None) -> str:
    """Return the full id for a full, native or short id, or a unique prefix of one.

    A session of the repository at `root` is preferred; an id from anywhere else works too.
    """
    typed = typed.strip()
    if store.value("SELECT 1 FROM session WHERE id = ?", (typed,)):
        return typed
    is_here = store.in_project(root)
    found = store.db.execute(
        _BY_PREFIX.format(is_here.text), (typed, *is_here.parameters, *[typed] * 7)
    )
    rows = list(found) if typed else []
    # A subagent's id can begin with its parent's, which makes neither ambiguous.
    matched = {row[0] for row in rows}
    rows = [row for row in rows if "/" not in row[0] or row[0].partition("/")[0] not in matched]
    # Prefer a whole id, then this repository, then a whole short id.
    for preferred in (1, 2, 3):
        rows = [row for row in rows if row[preferred]] or rows
    if len(rows) == 1:
        return str(rows[0][0])
    if rows:
        shown = ", ".join(sorted(row[0] for row in rows)[:_MAX_CANDIDATES])
        raise NotFoundError(f"{typed!r} matches {len(rows)} sessions; give one of {shown}")
    ids = store.db.execute("SELECT id, source_id, short_id FROM session")
    advice = did_you_mean(near_spellings(typed, {spelling for row in ids for spelling in row}))
    raise NotFoundError(f"no session {typed!r}{advice or '; `agentlog log` lists them'}")


def find_session_within(store: Store, typed: str, root: str | None) -> str:
    """Like `find_session`, but never reveal another repository's sessions, even in an error."""
    with suppress(NotFoundError):
        session_id = find_session(store, typed, root)
        is_here = store.in_project(root).inside("SELECT {} FROM session s")
        if store.value(*join(" ", [is_here, Sql("WHERE id = ?", (session_id,))])):
            return session_id
    raise NotFoundError(f"{typed!r} does not match exactly one session here")


def names_session(store: Store, typed: str, root: str | None) -> bool:
    """Tell whether `find_session_within` finds a session."""
    try:
        return bool(find_session_within(store, typed, root))
    except NotFoundError:
        return False
