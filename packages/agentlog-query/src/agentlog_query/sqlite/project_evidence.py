"""What the rows show of the project that a session worked on. Paths are as its log has them."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database

_GIT_EVENTS = """
    SELECT e.session_id, kind, at, data_json, CASE kind WHEN 'commit' THEN (
        SELECT input_json FROM tool_call WHERE id = json_extract(data_json, '$.toolCallId')) END
    FROM event e WHERE kind IN ('commit', 'push', 'pull_request')
"""
_CHANGES = """
    SELECT path, op != 'created', at, CASE WHEN ?2 THEN diff END FROM file_change
    WHERE session_id = ?1 ORDER BY rowid
"""
_HERE_DOCUMENTS = """
    SELECT started_at, input_json FROM tool_call
    WHERE session_id = ? AND family = 'shell' AND status = 'completed' AND instr(input_json, '<<')
"""
_FOLDERS = "SELECT folder, logged FROM file_folder WHERE session_id = ? ORDER BY logged"
_WITH_STRAY_FOLDERS = """
    SELECT DISTINCT session_id FROM file_folder
    WHERE folder LIKE '/%' OR folder LIKE '_:%' OR logged LIKE '%worktree%'
"""


class GitEvent(NamedTuple):
    """A commit, push or pull request. `call` is the input of the call that made a commit."""

    session: str
    kind: str
    at: int
    data: dict[str, Any]
    call: str


class Change(NamedTuple):
    path: str
    existed: bool
    at: int
    diff: str | None


class SessionFacts(NamedTuple):
    top_session: str
    last_record_at: int
    start_commit: str | None


def search_again(warehouse: Database) -> None:
    """Have the next search for ties look at every folder."""
    warehouse.db.execute("DELETE FROM index_state WHERE name LIKE ? || '%'", (states.SEARCHED,))


def session_facts(warehouse: Database) -> dict[str, SessionFacts]:
    query = "SELECT id, root_session_id, last_record_at, start_commit FROM session"
    return {row[0]: SessionFacts._make(row[1:]) for row in warehouse.db.execute(query)}


def git_events(warehouse: Database) -> Iterator[GitEvent]:
    for session, kind, at, data, call in warehouse.db.execute(_GIT_EVENTS):
        yield GitEvent(session, kind, at, json.loads(data), call or "")


def changes_of(warehouse: Database, session_id: str, *, with_diffs: bool) -> Iterator[Change]:
    logged = dict(warehouse.db.execute(_FOLDERS, (session_id,)))
    for path, *rest in warehouse.db.execute(_CHANGES, (session_id, with_diffs)):
        folder, name = posixpath.split(path)
        yield Change(posixpath.join(logged.get(folder, folder), name), *rest)


def here_document_calls(warehouse: Database, session_id: str) -> list[tuple[int, Any]]:
    """Return the time and input of each call that may have written a file with `<<`."""
    rows = warehouse.db.execute(_HERE_DOCUMENTS, (session_id,))
    return [(at, json.loads(given)) for at, given in rows]


def sessions_with_stray_folders(warehouse: Database) -> set[str]:
    """Return the sessions that used files outside their checkout, or in a worktree inside it."""
    return {session_id for (session_id,) in warehouse.db.execute(_WITH_STRAY_FOLDERS)}
