"""What was asked for, and what the agent said, around a change."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from agentlog_query.warehouse import Warehouse

# A prompt of only these words, with at least one of the first kind, asks for nothing of its own.
_AGREEING_WORDS = """y yes yeah yep yup ok okay k sure go do continue proceed carry keep resume
    retry again lgtm approve approved agreed good great fine perfect right correct alright apply
    implement ship try please both option 1 2 3 4 👍 ja oui si sí да 好 好的 是 继续 はい"""
_NEUTRAL_WORDS = """on ahead it that this so the plan with for sounds looks thanks thank you now and
    then going let lets s us all them those change changes make to me a b c is"""
_LONGEST_GO_AHEAD = 80

_CHANGE = """
    SELECT s.id, s.short_id, s.harness, s.user, s.user_name, s.title, c.at, c.path, c.op,
        c.lines_delta, c.lines_added, c.lines_removed, c.moved_from, c.via, c.diff, c.tool_call_id
    FROM file_change c JOIN session s ON s.id = c.session_id WHERE c.rowid = ?
"""
_SESSION_AND_SEQ = """
    SELECT c.session_id, coalesce(
        (SELECT m.seq FROM tool_call t JOIN message m ON m.id = t.message_id
            WHERE t.id = c.tool_call_id),
        (SELECT max(seq) FROM message WHERE session_id = c.session_id AND created_at <= c.at), -1)
    FROM file_change c WHERE c.rowid = ?
"""
# A command such as /model is no request: the model does not answer it.
_REQUESTS = """
    SELECT id, seq, parts, actor FROM message m WHERE session_id = ?1 AND seq <= ?2 AND (
        actor = 'user' OR kind = 'command' AND 'assistant' = (
            SELECT actor FROM message WHERE session_id = ?1 AND seq > m.seq
                AND (actor IN ('user', 'assistant') OR kind = 'command') ORDER BY seq LIMIT 1))
    ORDER BY seq DESC
"""
_TEXT = "SELECT text FROM part WHERE session_id = ? AND message_id = ? ORDER BY rowid LIMIT ?"
_ASSISTANT_TEXTS = """
    SELECT m.seq, p.text FROM part p JOIN message m ON m.id = p.message_id
    WHERE p.session_id = ? AND p.kind = 'text' AND m.actor = 'assistant' AND m.seq > ? AND m.seq < ?
    ORDER BY p.rowid
"""
_PARENT = """
    SELECT s.spawned_by_session_id, coalesce(
        (SELECT m.seq FROM tool_call t JOIN message m ON m.id = t.message_id
            WHERE t.id = s.spawned_by_tool_call_id),
        (SELECT max(seq) FROM message
            WHERE session_id = s.spawned_by_session_id AND created_at <= s.started_at), -1)
    FROM session s WHERE s.id = ? AND s.spawned_by_session_id NOTNULL
"""
_FORKED_AT = """
    SELECT origin_id, max(seq) FROM copied_history h JOIN message m ON m.session_id = h.origin_id
    WHERE h.session_id = ?1 AND created_at < (SELECT started_at FROM session WHERE id = ?1)
    GROUP BY origin_id ORDER BY max(created_at) DESC
"""
_NEXT_PROMPT = """
    SELECT min(seq) FROM message WHERE session_id = ? AND seq > ?
        AND (actor = 'user' OR kind = 'command')
"""
_LAST_SEQ = 1 << 62


class Explanation(NamedTuple):
    """A logged change and the reasons for it."""

    session: str
    short_id: str
    agent: str
    user: str | None
    user_name: str | None
    title: str | None
    at: int
    file: str
    op: str
    lines_delta: int | None
    lines_added: int | None
    lines_removed: int | None
    moved_from: str | None
    via: str
    diff: str | None
    call: str | None
    # The request, and the turn's own prompt if that was a bare "yes, go on".
    prompt: str | None
    go_ahead: str | None
    # For a subagent, what the user asked of the session at the top.
    user_prompt: str | None = None
    # The agent's last words before the change, and those that closed the turn.
    explanation: str | None = None
    conclusion: str | None = None
    # None if it is not committed, or did not last until a commit.
    commit: str | None = None
    commit_subject: str | None = None
    # Those of the lines asked about that it wrote.
    lines: Sequence[int] = ()
    # Where the first of them is in `diff`, from 0.
    diff_line: int | None = None


class Request(NamedTuple):
    """`go_ahead` is the turn's own prompt, where that only agreed to go on with `prompt`."""

    prompt: str | None
    go_ahead: str | None
    seq: int


def is_go_ahead(prompt: str) -> bool:
    """Tell a bare "yes, go on" from a prompt that asks for something."""
    if len(prompt) > _LONGEST_GO_AHEAD:
        return False
    words, agreeing = set(re.findall(r"\w+|👍", prompt.lower())), set(_AGREEING_WORDS.split())
    return bool(words & agreeing) and words <= agreeing.union(_NEUTRAL_WORDS.split())


class Reasons:
    """Looks up the prompts and replies around changes, each given by its row in `file_change`."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        self._texts: dict[str, str] = {}

    def request(self, row: int) -> Request:
        return self._request(*self._db.execute(_SESSION_AND_SEQ, (row,)).fetchone())

    def change(self, row: int) -> Explanation:
        """Return a change with only the request for it."""
        prompt, go_ahead, _ = self.request(row)
        facts: tuple[Any, ...] = (*self._db.execute(_CHANGE, (row,)).fetchone(), prompt, go_ahead)
        return Explanation(*facts)

    def user_prompt(self, session: str) -> str | None:
        """Return the prompt at the top of a subagent's chain; None for any other session."""
        seen, top = {session}, None
        while parent := self._db.execute(_PARENT, (session,)).fetchone():
            if parent[0] in seen:
                break
            top, session = parent, parent[0]
            seen.add(session)
        return self._request(*top).prompt if top else None

    def replies(self, row: int) -> tuple[str | None, str | None]:
        """Return the agent's last text before a change, and its last in the turn after it."""
        session, seq = self._db.execute(_SESSION_AND_SEQ, (row,)).fetchone()
        end = self._warehouse.value(_NEXT_PROMPT, (session, seq)) or _LAST_SEQ
        start = self._request(session, seq).seq
        texts = self._db.execute(_ASSISTANT_TEXTS, (session, start, end)).fetchall()
        before = [text for found_seq, text in texts if found_seq <= seq]
        after = [text for found_seq, text in texts if found_seq > seq]
        return before[-1] if before else None, after[-1] if after else None

    def _request(self, session: str, seq: int) -> Request:
        latest = None
        # History that a fork copied is stored only in the session that it came from.
        origins = self._db.execute(_FORKED_AT, (session,))
        copied = ((text, -1) for origin in origins for text, _ in self._prompts(*origin))
        for text, found_seq in chain(self._prompts(session, seq), copied):
            if not is_go_ahead(text):
                return Request(text or None, latest.prompt if latest else None, found_seq)
            latest = latest or Request(text, None, found_seq)
        return latest or Request(None, None, -1)

    def _prompts(self, session: str, seq: int) -> Iterator[tuple[str, int]]:
        for message, found_seq, parts, actor in self._db.execute(_REQUESTS, (session, seq)):
            if message not in self._texts:
                rows = self._db.execute(_TEXT, (session, message, parts))
                self._texts[message] = "\n".join(text for (text,) in rows)
            if actor == "user" or not self._texts[message].startswith("!"):
                yield self._texts[message], found_seq
