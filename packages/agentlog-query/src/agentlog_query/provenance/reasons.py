"""What was asked for, and what the agent said, around a change."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse
from typing import Any, NamedTuple

from agentlog_query.model.texts import plan_in_prompt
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
_REPLY_BEFORE = """
    SELECT p.text FROM part p JOIN message m ON m.id = p.message_id
    WHERE p.session_id = ?1 AND p.kind = 'text' AND m.actor = 'assistant' AND m.seq < ?2
    ORDER BY p.rowid DESC LIMIT 10
"""
_TURN = """
    SELECT count(*) FROM turn t JOIN message m ON m.id = t.message_id
    WHERE t.session_id = ? AND t.seq > 0 AND m.seq <= ?
"""
LAST_SEQ = 1 << 62
# A step such as "Good. Now let's run the tests:" is one sentence on what comes next, and not why.
_STEP = r"(?i)(?:.{0,30}[.!] )?(?!.*[.!?。] )(?:.*[:：]|(?:now|next|let me|let's|i'll)\b.*)"
_LONGEST_STEP = 160


class Passage(NamedTuple):
    """A paragraph that speaks of a change. `kind` is prompt, plan, reply or reasoning."""

    session: str
    kind: str
    text: str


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
    # The change's turn, from 0.
    turn: int = 0
    # Only where lines were asked about: of the message that a short prompt answers, the part about
    # the change; other passages about it; and the session in which its plan was made.
    answered: str | None = None
    passages: Sequence[Passage] = ()
    planned_in: str | None = None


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


def is_step(reply: str) -> bool:
    return len(reply) < _LONGEST_STEP and bool(re.fullmatch(_STEP, reply.strip()))


class Reasons:
    """Looks up the prompts and replies around changes, each given by its row in `file_change`."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        self._texts: dict[str, str] = {}

    def place(self, row: int) -> tuple[str, int]:
        """Return a change's session, and the number of its message there."""
        session, seq = self._db.execute(_SESSION_AND_SEQ, (row,)).fetchone()
        return session, seq

    def request(self, row: int) -> Request:
        return self.request_at(*self.place(row))

    def turn(self, row: int) -> int:
        return int(self._warehouse.value(_TURN, self.place(row)))

    def end_of_turn(self, session: str, seq: int) -> int:
        """Return the number of the next prompt."""
        return int(self._warehouse.value(_NEXT_PROMPT, (session, seq)) or LAST_SEQ)

    def reply_before_prompt(self, session: str, seq: int) -> str | None:
        """Return the message that the latest prompt at a place follows."""
        _, prompt_seq = next(self._prompts(session, seq), ("", -1))
        replies = (text for (text,) in self._db.execute(_REPLY_BEFORE, (session, prompt_seq)))
        return next(filterfalse(is_step, replies), None)

    def handed_over_plan(self, session: str, seq: int) -> str:
        """Return the latest prompt up to a place that hands over a plan, or ""."""
        return next((text for text, _ in self._prompts(session, seq) if plan_in_prompt(text)), "")

    def callers(self, session: str) -> list[tuple[str, int]]:
        """Return the places that started a subagent, and its parents in turn."""
        found: dict[str, int] = {session: 0}
        while (parent := self._db.execute(_PARENT, (session,)).fetchone()) and parent[
            0
        ] not in found:
            session, found[session] = parent
        return list(found.items())[1:]

    def change(self, row: int) -> Explanation:
        """Return a change with only the request for it."""
        prompt, go_ahead, _ = self.request(row)
        facts: tuple[Any, ...] = (*self._db.execute(_CHANGE, (row,)).fetchone(), prompt, go_ahead)
        return Explanation(*facts)

    def user_prompt(self, session: str) -> str | None:
        """Return the prompt at the top of a subagent's chain; None for any other session."""
        callers = self.callers(session)
        return self.request_at(*callers[-1]).prompt if callers else None

    def replies(self, row: int) -> tuple[str | None, str | None]:
        """Return the agent's last text before a change and its last in the turn, unless steps."""
        session, seq = self.place(row)
        start, end = self.request_at(session, seq).seq, self.end_of_turn(session, seq)
        texts = self._db.execute(_ASSISTANT_TEXTS, (session, start, end)).fetchall()
        before = [text for found_seq, text in texts if found_seq <= seq][-1:]
        after = [text for found_seq, text in texts if found_seq > seq]
        return next(filterfalse(is_step, before), None), next(
            filterfalse(is_step, after[-1:]), None
        )

    def request_at(self, session: str, seq: int) -> Request:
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
