"""The passages of the sessions that a question covers, in any store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from agentlog_query.recalling.ranking import Candidate, PassageText
from agentlog_query.scoping.conditions import session_condition
from agentlog_query.selection import Page, Selection
from agentlog_query.sqlite.sql_parts import ALWAYS, Sql, join
from agentlog_query.store import Store
from agentlog_query.terms.question import QuestionTerm

if TYPE_CHECKING:
    from agentlog_query.search import Hit

# A subagent is in scope with its session, whatever the filter says of the subagent itself.
_IS_CHOSEN = "s.id IN (SELECT id FROM chosen) OR s.root_session_id IN (SELECT id FROM chosen)"
_SESSIONS = """
    SELECT s.id, short_id, harness, title, user, user_name, repo_root, p.name, started_at
    FROM session s LEFT JOIN project p ON p.id = s.project WHERE s.id IN ({})
"""


class SearchedPassages(ABC):
    """A `PassageIndex`, with what `recall` needs besides ranking."""

    def __init__(self, store: Store, selection: Selection, query: str) -> None:
        """`query` selects, from `session s`, each one's number and the fields of a `Candidate`."""
        self._store = store
        if (chosen := session_condition(store, selection)) == ALWAYS:
            rows = list(store.db.execute(query))
        else:
            defined = chosen.inside("WITH chosen AS (SELECT id FROM session s WHERE {})")
            limited = Sql(f"{query} WHERE {_IS_CHOSEN}")
            rows = list(store.db.execute(*join(" ", [defined, limited])))
        in_scope = {row[1] for row in rows}
        self.sessions = {
            number: Candidate(session, top if top in in_scope else session, passages, start, end)
            for number, session, top, passages, start, end in rows
        }
        # By session: when the turn that is asking began.
        self.asking_since: dict[str, int] = {}

    def describe(self, session_ids: Sequence[str]) -> list[Sequence[Any]]:
        """Return the fields with which a `Recalled` begins."""
        query = self._store.select_values(session_ids).inside(_SESSIONS)
        rows = {row[0]: row for row in self._store.db.execute(*query)} if session_ids else {}
        return [rows[each] for each in session_ids]

    def conclusion_of(self, passage: PassageText) -> PassageText | None:
        """Return the start of the last reply in a passage's turn."""
        reply = None
        for key, kind in self.later_starts(passage):
            # The first prompt after a title is the one that it stands for.
            if kind == "prompt" and (reply or passage.kind != "title"):
                break
            if kind == "reply":
                reply = key
        return self.texts([reply])[0] if reply else None

    @abstractmethod
    def frequency(self, term: QuestionTerm) -> float: ...

    @abstractmethod
    def matches(self, term: QuestionTerm) -> list[int]: ...

    @abstractmethod
    def texts(self, ids: Sequence[int]) -> list[PassageText]: ...

    @abstractmethod
    def later_starts(self, passage: PassageText) -> Iterable[tuple[int, str]]:
        """Yield the id and kind of each later passage of the session that begins a text."""

    @abstractmethod
    def with_known_stems(self, words: Sequence[str]) -> list[str]:
        """Return the words that would find a passage."""

    @abstractmethod
    def logged_words(self, words: Sequence[str]) -> list[str]:
        """Return the words that any logged text has, letter for letter."""

    @abstractmethod
    def search(self, query: str, selection: Selection) -> Page[Hit]: ...
