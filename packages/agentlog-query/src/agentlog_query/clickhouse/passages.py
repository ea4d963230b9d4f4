"""`recall` in ClickHouse. The ranking is the same code as at home."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from agentlog_query.clickhouse.search import search
from agentlog_query.clickhouse.store import ClickHouse
from agentlog_query.clickhouse.tables import live
from agentlog_query.clickhouse.words import words_of
from agentlog_query.model.passages import PLACE_BITS
from agentlog_query.recalling.answers import Recollection, answer
from agentlog_query.recalling.ranking import PassageText
from agentlog_query.recalling.searched_passages import SearchedPassages
from agentlog_query.search import Hit
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sqlite.sql_parts import Sql, all_of
from agentlog_query.terms.question import QuestionTerm
from agentlog_query.terms.tokens import stems_of

_PLACES = 1 << PLACE_BITS
# Beyond this many sessions in scope, the others' matches are dropped here instead.
_MAX_NAMED_SESSIONS = 1000


def recall(
    remote: ClickHouse,
    question: str,
    selection: Selection = EVERYTHING,
    limit: int = 5,
    *,
    from_agent: bool = False,
) -> Recollection:
    """The turn that is asking has not been pushed yet, so `from_agent` changes nothing."""
    return answer(partial(_RemotePassages, remote), question, selection, limit)


class _RemotePassages(SearchedPassages):
    def __init__(self, remote: ClickHouse, selection: Selection) -> None:
        columns = (
            "row_number() OVER (ORDER BY id), id, root_session_id, passages, started_at, ended_at"
        )
        super().__init__(remote, selection, f"SELECT {columns} FROM {live('session')} s")
        self._remote, self._db = remote, remote.db
        self._numbers = {each.session: number for number, each in self.sessions.items()}
        self._total = remote.value(f"SELECT sum(passages + 1) FROM {live('session')}")
        self._counts: dict[tuple[str, ...], int] = {}

    def _select(self, columns: str, *conditions: Sql) -> Sql:
        return all_of(conditions).inside(f"SELECT {columns} FROM {live('passage')} WHERE {{}}")

    def frequency(self, term: QuestionTerm) -> float:
        if (stems := tuple(term.forms)) not in self._counts:
            self._counts[stems] = self._remote.value(*self._select("count()", _has_any(term)))
        return float(self._counts[stems] / max(self._total, 1))

    def matches(self, term: QuestionTerm) -> list[int]:
        is_few = len(self._numbers) <= _MAX_NAMED_SESSIONS
        in_scope = Sql("_session_id IN ?", (list(self._numbers),)) if is_few else Sql("1")
        query = self._select("_session_id, groupArray(_number)", _has_any(term), in_scope)
        found = self._db.execute(*query.inside("{} GROUP BY 1"))
        return sorted(
            self._numbers[session] * _PLACES + place
            for session, places in found
            if session in self._numbers
            for place in places
        )

    def texts(self, ids: Sequence[int]) -> list[PassageText]:
        texts = []
        columns = "_session_id, _number, kind, text, message_id, at, is_narration"
        for start in range(0, len(ids), _MAX_NAMED_SESSIONS):
            keys = ids[start : start + _MAX_NAMED_SESSIONS]
            sessions = [self.sessions[key // _PLACES].session for key in keys]
            wanted = (sessions, [key % _PLACES for key in keys])
            is_wanted = Sql("(_session_id, _number) IN (SELECT arrayJoin(arrayZip(?, ?)))", wanted)
            for session, place, *rest in self._db.execute(*self._select(columns, is_wanted)):
                texts.append(PassageText(self._numbers[session] * _PLACES + place, session, *rest))
        return sorted(texts, key=lambda text: (text.kind == "title", text.id))

    def later_starts(self, passage: PassageText) -> Iterable[tuple[int, str]]:
        place = passage.id % _PLACES
        is_later = Sql("_session_id = ? AND _number > ? AND start = 0", (passage.session, place))
        rows = self._db.execute(*self._select("_number, kind", is_later).inside("{} ORDER BY 1"))
        return ((passage.id - place + later, kind) for later, kind in rows)

    def with_known_stems(self, words: Sequence[str]) -> list[str]:
        stems = stems_of(words)
        known = self._known("passage", "stems", list(stems.values()))
        return [word for word, stem in stems.items() if stem in known]

    def logged_words(self, words: Sequence[str]) -> list[str]:
        indexed = {word: b" ".join(words_of(word)).decode() for word in words}
        known = self._known("part", "words", list(indexed.values()))
        return [word for word in words if indexed[word] in known]

    def _known(self, table: str, column: str, tokens: list[str]) -> set[str]:
        query = f"""SELECT DISTINCT arrayJoin(arrayIntersect(splitByChar(' ', {column}), ?))
            FROM {live(table)} WHERE hasAnyTokens({column}, ?)"""
        return (
            {token for (token,) in self._db.execute(query, (tokens, tokens))} if tokens else set()
        )

    def search(self, query: str, selection: Selection) -> Page[Hit]:
        return search(self._remote, query, selection)


def _has_any(term: QuestionTerm) -> Sql:
    return Sql("hasAnyTokens(stems, ?)", (list(term.forms),))
