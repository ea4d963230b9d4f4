"""Finding the call that dispatched a session: started it as another program, not as a subagent.

The evidence is the session's id, first prompt, folder and start time. A session's links follow
from it and from the calls alone, so the order of indexing cannot matter.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from functools import cache

from agentlog_query.model.launches import LONGEST_LAUNCH_MS, SLACK_MS, LaunchCall, normalised_folder
from agentlog_query.model.prompt_patterns import comparable
from agentlog_query.model.rows import CallRow, SessionRow
from agentlog_query.sqlite.stored_rows import load_rows

# How long an agent in the background may take to log its first message.
_START_UP_MS = 30_000
_PROMPT_CHARS = 200_000

_NAMED = "the call's command or output names the session's id"
# From the weakest to the strongest.
_EVIDENCE = (
    "the session began while the call ran",
    "a program began the session while the call ran, in the call's folder",
    "the command holds the session's first prompt, and the times fit",
    "the command holds the session's first prompt, and the folder and times fit",
)

_CALLS_NAMING = f"""
    SELECT session_id, tool_call_id FROM launch WHERE named_session_id = ?1 AND session_id != ?1
        AND until + {SLACK_MS} >= ?2 AND started_at - {SLACK_MS} <= ?3
"""
_CALLS_RUNNING = f"""
    SELECT session_id, tool_call_id FROM launch WHERE named_session_id ISNULL AND session_id != ?1
        AND started_at BETWEEN ?2 - {LONGEST_LAUNCH_MS} AND ?2 + {SLACK_MS}
        AND until + {SLACK_MS} >= ?2
"""
# The sessions that a call of this one could have started.
POSSIBLE_CHILDREN = f"""
    SELECT named_session_id FROM launch WHERE session_id = ?1 AND named_session_id NOTNULL
    UNION SELECT s.id FROM launch l JOIN session s ON s.started_at BETWEEN l.started_at - {SLACK_MS}
        AND min(l.until + {SLACK_MS}, l.started_at + {LONGEST_LAUNCH_MS})
    WHERE l.session_id = ?1 AND +l.named_session_id ISNULL
"""
_FIRST_PROMPT = f"""
    SELECT substr(text, 1, {_PROMPT_CHARS}) FROM part WHERE session_id = ?1 AND message_id =
        (SELECT id FROM message WHERE session_id = ?1 AND actor = 'user' ORDER BY seq LIMIT 1)
    ORDER BY idx
"""

# A call, the confidence that it started the session, and the evidence.
Dispatch = tuple[LaunchCall, str, str]


class DispatchFinder:
    """Use one for one update only: it keeps the calls that it has read."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._call = cache(self._read_call)

    def leading_to(self, child: SessionRow) -> list[Dispatch]:
        """Return the calls that started or resumed a session."""
        if child.spawned_by_session_id is not None:
            return []
        naming = self._calls(_CALLS_NAMING, child.id, child.started_at, child.ended_at)
        found = [(call, "exact", _NAMED) for call in naming]
        if any(call.started_at <= child.started_at + SLACK_MS for call in naming):
            return found
        if running := self._calls(_CALLS_RUNNING, child.id, child.started_at):
            texts = self._db.execute(_FIRST_PROMPT, (child.id,))
            found += _likeliest(running, child, comparable(" ".join(row[0] for row in texts)))
        return found

    def _calls(self, query: str, *parameters: object) -> list[LaunchCall]:
        return [self._call(*row) for row in self._db.execute(query, parameters).fetchall()]

    def _read_call(self, session_id: str, call_id: str) -> LaunchCall:
        (session,) = load_rows(self._db, SessionRow, "id = ?", session_id)
        (call,) = load_rows(self._db, CallRow, "id = ?", call_id)
        return LaunchCall(session, call)


def _likeliest(calls: list[LaunchCall], child: SessionRow, prompt: str) -> list[Dispatch]:
    ranked = [(max(ranks), call) for call in calls if (ranks := list(_ranks(call, child, prompt)))]
    if not ranked:
        return []
    top = max(rank for rank, _ in ranked)
    best = [call for rank, call in ranked if rank == top]
    # When an agent starts an agent that starts a third, both calls are running: take the inner.
    inner = [call for call in best if not any(_encloses(call, other) for other in best)] or best
    strength = top[0]
    confidence = "reconstructed" if strength and len(inner) == 1 else "ambiguous"
    note = f"; {len(inner)} calls fit equally" if len(inner) > 1 else ""
    return [(call, confidence, _EVIDENCE[strength] + note) for call in inner]


def _encloses(call: LaunchCall, other: LaunchCall) -> bool:
    return call.session.id != other.session.id and call.started_at <= other.session.started_at


def _ranks(call: LaunchCall, child: SessionRow, prompt: str) -> Iterator[tuple[int, int]]:
    """Yield, for each launch that fits, its index in `_EVIDENCE` and how well the time fits."""
    is_soon = child.started_at <= call.ended_at + _START_UP_MS
    timing = is_soon + (call.started_at <= child.started_at <= call.ended_at)
    child_folder = child.project_dir and normalised_folder(child.project_dir)
    same_repository = child.repo_root is not None and child.repo_root == call.session.repo_root
    for launch in (launch for launch in call.launches if launch.agent == child.harness):
        folder, pattern = call.folder_of(launch), launch.prompt
        # An earlier call may have left the shell in another folder of the repository.
        is_nearby = same_repository and not launch.folders
        same_place = is_nearby or bool(folder and folder == child_folder)
        is_prompt_unknown = pattern.may_differ or not prompt
        if pattern.matches(prompt):
            yield 2 + same_place, timing
        elif is_prompt_unknown and is_soon and not call.named and (same_place or not folder):
            yield int(same_place and bool(child.is_scripted)), timing
