"""The warehouse's passages, in the sessions that a question covers."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from agentlog_format.times import now_ms
from agentlog_query.model.passages import PLACE_BITS
from agentlog_query.recalling.ranking import PassageText
from agentlog_query.recalling.searched_passages import SearchedPassages
from agentlog_query.selection import Page, Selection
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.terms.question import QuestionTerm
from agentlog_query.warehouse import Warehouse

if TYPE_CHECKING:
    from agentlog_query.search import Hit

_SESSIONS = """
    SELECT p.number, s.id, s.root_session_id, p.passages, s.started_at, s.ended_at
    FROM session s JOIN passage_session p ON p.session_id = s.id
"""
# On `passage g` and its `part p`.
IS_NARRATION = """g.kind = 'reply' AND 'tool_call' IS (
    SELECT kind FROM part WHERE session_id = p.session_id AND rowid > p.rowid ORDER BY rowid LIMIT 1
)"""
_TEXTS = f"""
    SELECT g.id, p.session_id, g.kind, p.text, g.start, g.end, p.message_id, p.at, {IS_NARRATION}
    FROM passage g JOIN part p ON p.rowid = g.part WHERE g.id IN ({{}})
"""
_TITLES = "SELECT number, title FROM passage_session WHERE number IN ({})"
_MATCHING = "FROM passage_fts WHERE passage_fts MATCH ?"
_IN_SCOPE = f"AND rowid >> {PLACE_BITS} IN (SELECT value FROM json_each(?))"
_KNOWN_WORDS = """
    SELECT value FROM json_each(?)
    WHERE EXISTS (SELECT 1 FROM {0} WHERE {0} MATCH '"' || value || '"')
"""
_LATER_PASSAGES = "SELECT id, kind FROM passage WHERE id > ? AND id < ? AND start = 0 ORDER BY id"
_LAST_PARTS = """
    SELECT p.kind, m.actor, substr(p.text, 1, 200) LIKE '%agentlog%recall%'
    FROM part p JOIN message m ON m.id = p.message_id
    WHERE p.session_id = ? AND m.actor != 'harness' ORDER BY p.rowid DESC LIMIT 3
"""
_LAST_PROMPT = """
    SELECT g.id, p.at FROM passage g JOIN part p ON p.rowid = g.part
    WHERE g.id > ? AND g.id < ? AND g.kind = 'prompt' AND g.start = 0 ORDER BY g.id DESC LIMIT 1
"""
_ASKING_MS = 3 * 60_000


class StoredPassages(SearchedPassages):
    def __init__(self, warehouse: Warehouse, selection: Selection, *, from_agent: bool) -> None:
        self._warehouse, self._db = warehouse, warehouse.db
        super().__init__(warehouse, selection, _SESSIONS)
        # For each turn that is asking: the range of its passages.
        self._hidden: list[tuple[int, int]] = []
        since = now_ms() - _ASKING_MS
        for number, each in self.sessions.items():
            if each.ended_at > since and self._is_asking(each.session, from_agent):
                self._hide_last_turn(number, each.session)
        totals = "SELECT count(*), total(passages + 1) FROM passage_session"
        count, self._total = self._db.execute(totals).fetchone()
        self._scope = [] if len(self.sessions) == count else [json.dumps(list(self.sessions))]
        self._counts: dict[str, int] = {}

    def _is_asking(self, session_id: str, from_agent: bool) -> bool:
        """The turn that asks a question has its very words, and would be the best match.

        Its call may not be logged yet, so if an agent asks, any prompt without an answer counts.
        """
        for kind, actor, names_recall in self._db.execute(_LAST_PARTS, (session_id,)):
            if kind == "tool_call" and names_recall:
                return True
            if kind == "text":
                return from_agent and actor == "user"
        return False

    def _hide_last_turn(self, number: int, session_id: str) -> None:
        first, end = number << PLACE_BITS, (number + 1) << PLACE_BITS
        key, at = self._db.execute(_LAST_PROMPT, (first, end)).fetchone() or (first, 0)
        self.asking_since[session_id] = at
        # The title comes from the first prompt.
        self._hidden.append((first if key == first + 1 else key, end))

    def frequency(self, term: QuestionTerm) -> float:
        words = _any_of(term.forms.values())
        if words not in self._counts:
            self._counts[words] = self._warehouse.value(f"SELECT count(*) {_MATCHING}", (words,))
        return float(self._counts[words] / max(self._total, 1))

    def matches(self, term: QuestionTerm) -> list[int]:
        query = f"SELECT json_group_array(rowid) {_MATCHING} {_IN_SCOPE if self._scope else ''}"
        found = self._warehouse.value(query, (_any_of(term.forms.values()), *self._scope))
        ids: list[int] = json.loads(found)
        for first, end in self._hidden:
            del ids[bisect_left(ids, first) : bisect_left(ids, end)]
        return ids

    def texts(self, ids: Sequence[int]) -> list[PassageText]:
        rows = self._db.execute(*select_values(ids).inside(_TEXTS))
        texts = [
            PassageText(key, session, kind, text[start:end], *rest)
            for key, session, kind, text, start, end, *rest in rows
        ]
        titled = select_values(key >> PLACE_BITS for key in ids if not key % (1 << PLACE_BITS))
        for number, title in self._db.execute(*titled.inside(_TITLES)):
            session, _, _, at, _ = self.sessions[number]
            texts.append(PassageText(number << PLACE_BITS, session, "title", title, "", at))
        return texts

    def later_starts(self, passage: PassageText) -> Iterable[tuple[int, str]]:
        next_session = ((passage.id >> PLACE_BITS) + 1) << PLACE_BITS
        return self._db.execute(_LATER_PASSAGES, (passage.id, next_session))

    def search(self, query: str, selection: Selection) -> Page[Hit]:
        from agentlog_query.search import search

        return search(self._warehouse, query, selection)

    def with_known_stems(self, words: Sequence[str]) -> list[str]:
        return self._known("passage_fts", words)

    def logged_words(self, words: Sequence[str]) -> list[str]:
        return self._known("part_fts", words)

    def _known(self, table: str, words: Sequence[str]) -> list[str]:
        rows = self._db.execute(_KNOWN_WORDS.format(table), (json.dumps(words),))
        return [word for (word,) in rows]


def _any_of(words: Iterable[str]) -> str:
    return " OR ".join(f'"{word}"' for word in words)
