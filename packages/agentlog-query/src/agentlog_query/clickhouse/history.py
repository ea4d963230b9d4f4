"""`History` on ClickHouse.

A question across sessions runs there. One about a few sessions fetches their records, and is
answered by the local code. Any other says that it is not supported.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from typing import Any, NoReturn

import msgspec

from agentlog_query.clickhouse.address import Address
from agentlog_query.clickhouse.connection import RefusedError
from agentlog_query.clickhouse.fetching import FetchedSessions
from agentlog_query.clickhouse.passages import recall
from agentlog_query.clickhouse.search import search
from agentlog_query.clickhouse.store import ClickHouse, not_supported
from agentlog_query.clickhouse.tables import live
from agentlog_query.clickhouse.usage import session_usage, usage_by
from agentlog_query.errors import NotFoundError, QueryCancelledError, RemoteError
from agentlog_query.history import History
from agentlog_query.people import people_to_show
from agentlog_query.projects import Project, project_named, recent_projects
from agentlog_query.scoping.suggestions import suggest_filter
from agentlog_query.selection import EVERYTHING, Page, Selection
from agentlog_query.sessions import (
    SessionInfo,
    SessionLabels,
    find_session,
    find_session_within,
    names_session,
    session_ids,
    top_session,
)
from agentlog_query.usage.totals import UsageTotals
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout

# A brief reads every session that it counts.
_MAX_BRIEFED = 2000


def _in_clickhouse(function: Callable[..., Any]) -> Any:
    def ask(history: RemoteHistory, /, *arguments: Any, **keywords: Any) -> Any:
        resolved = (
            history.without_commits(a) if isinstance(a, Selection) else a for a in arguments
        )
        return function(history.remote, *resolved, **keywords)

    return ask


def _of_fetched(question: Callable[..., Any]) -> Any:
    """For a question whose first argument is a session's id, or a list of them."""

    def ask(history: RemoteHistory, ids: Any, /, *arguments: Any, **keywords: Any) -> Any:
        history.fetched.fetch([ids] if isinstance(ids, str) else ids)
        return question(history.local, ids, *arguments, **keywords)

    return ask


def _traced(question: Callable[..., Any], folder_of: Callable[..., str]) -> Any:
    """For a question about the lines of the checkout around a folder that its arguments name."""

    def ask(history: RemoteHistory, /, *arguments: Any) -> Any:
        def answer() -> Any:
            found = question(history.local, *arguments)
            return list(found) if isinstance(found, Iterator) else found

        return history.traced(folder_of(*arguments), answer)

    return ask


def _always(answer: object) -> Any:
    return lambda history, *arguments, **keywords: answer


def _refuse() -> NoReturn:
    raise not_supported("this")


class RemoteHistory(History):
    def __init__(self, home: Home, address: Address) -> None:
        super().__init__(home, _refuse)
        self.address, self._opened = address, ExitStack()
        self._summaries: dict[str, tuple[SessionInfo, list[str]]] = {}

    def __exit__(self, *exception: object) -> None:
        self._opened.close()

    @cached_property
    def remote(self) -> ClickHouse:
        return self._opened.enter_context(closing(ClickHouse(self.home, self.address)))

    @cached_property
    def fetched(self) -> FetchedSessions:
        fetched = FetchedSessions(self.remote)
        self._opened.callback(fetched.warehouse.close)
        return fetched

    @cached_property
    def local(self) -> History:
        """The history of the sessions that have been fetched."""
        return History(self.home, lambda: self.fetched.warehouse)

    def traced(self, folder: str, question: Callable[[], Any]) -> Any:
        checkout = find_checkout(self.home, folder)
        return self.fetched.traced(checkout.root if checkout else folder, question)

    def without_commits(self, selection: Selection) -> Selection:
        """Return a selection with the sessions behind its commits in their place."""
        if not selection.commits:
            return selection
        only = Selection(cwd=selection.cwd, sessions=selection.sessions, commits=selection.commits)
        behind = self.traced(selection.cwd, lambda: self.local.session_ids(only).rows)
        return selection._replace(commits=(), sessions=behind)

    def _summaries_of(self, ids: list[str]) -> list[tuple[SessionInfo, list[str]]]:
        query = f"SELECT id, info, below FROM {live('session')} WHERE _session_id IN ?"
        for each, info, below in self.remote.db.execute_for(
            set(ids) - self._summaries.keys(), query
        ):
            with suppress(ValueError, TypeError):
                fields = msgspec.json.decode(info)
                self._summaries[each] = SessionInfo(**fields), msgspec.json.decode(below)
        if missing := set(ids) - self._summaries.keys():
            raise NotFoundError(f"no session {min(missing)!r}; `agentlog log` lists them")
        return [self._summaries[each] for each in ids]

    def sessions(
        self, selection: Selection = EVERYTHING, limit: int = 0, offset: int = 0
    ) -> Page[SessionInfo]:
        ids: Page[str] = self.session_ids(selection, limit, offset)
        self._summaries_of(ids.rows)
        return ids.map(self.session)

    def session_usage(self, session_ids: Iterable[str]) -> dict[str, UsageTotals]:
        found = self._summaries_of(list(session_ids))
        return session_usage(self.remote, {info.session: below for info, below in found})

    def usage(self, by: str = "day", selection: Selection = EVERYTHING, limit: int = 0) -> Any:
        if not selection.commits:
            return usage_by(self.remote, by, selection, limit)
        return self.traced(selection.cwd, lambda: self.local.usage(by, selection, limit))

    def brief(
        self, selection: Selection, max_chars: int, topic: str = "", ids: list[str] | None = None
    ) -> Any:
        from agentlog_query.briefing.collecting import collect_brief
        from agentlog_query.briefing.scope import selected_sessions

        if selection.commits:
            return self.traced(selection.cwd, lambda: self.local.brief(selection, max_chars, topic))
        ids = selected_sessions(self.remote, selection, None) if ids is None else ids
        if len(ids) > _MAX_BRIEFED:
            raise RemoteError(
                f"that is {len(ids):,} sessions to fetch; narrow the filter to {_MAX_BRIEFED:,}"
            )
        self.fetched.fetch(ids)
        return collect_brief(self.fetched.warehouse, selection, max_chars, topic, ids)

    @contextmanager
    def sql(self, query: str, limit: int = 0) -> Iterator[tuple[list[str], Iterator[Any]]]:
        # As a subquery, it cannot have the embedded engine write a file.
        select = f"SELECT * FROM (\n{query.rstrip().rstrip(';')}\n)"
        with closing(ClickHouse(self.home, self.address)) as own:
            try:
                names, *rows = own.db.read_only(f"{select} LIMIT {limit + 1}" if limit else select)
            except RefusedError as error:
                raise RemoteError(f"{error}; give one SELECT, in ClickHouse's own SQL") from None
        yield names, iter(rows)

    @contextmanager
    def cancellable(self, should_cancel: Callable[[], bool]) -> Iterator[None]:
        """A query that has been sent runs to its end."""
        if should_cancel():
            raise QueryCancelledError
        yield

    def revision(self) -> Hashable:
        return str(self.remote.db.execute("SELECT max(_version) FROM _session"))

    def last_erasure(self) -> str:
        return str(self.remote.value("SELECT countIf(is_forgotten) FROM _claim"))

    def project_at(self, root: str) -> Project:
        return project_named(self.remote, self.remote.project_at(root))

    def session(self, session_id: str) -> SessionInfo:
        return self._summaries_of([session_id])[0][0]

    def with_subagents(self, session_id: str) -> list[str]:
        return self._summaries_of([session_id])[0][1]

    # Questions that ClickHouse answers.
    session_ids = _in_clickhouse(session_ids)
    find_session = _in_clickhouse(find_session)
    find_session_within = _in_clickhouse(find_session_within)
    names_session = _in_clickhouse(names_session)
    top_session = _in_clickhouse(top_session)
    suggest_filter = _in_clickhouse(suggest_filter)
    people = _in_clickhouse(people_to_show)
    recent_projects = _in_clickhouse(recent_projects)
    search = _in_clickhouse(search)
    recall = _in_clickhouse(recall)

    # Questions about one session.
    session_setup = _of_fetched(History.session_setup)
    copied_from = _of_fetched(History.copied_from)
    turns = _of_fetched(History.turns)
    context_split = _of_fetched(History.context_split)
    timeline = _of_fetched(History.timeline)
    tree = _of_fetched(History.tree)
    conversation = _of_fetched(History.conversation)
    conversation_chunk = _of_fetched(History.conversation_chunk)
    count_turns = _of_fetched(History.count_turns)
    count_positions = _of_fetched(History.count_positions)
    find_positions = _of_fetched(History.find_positions)
    records = _of_fetched(History.records)
    masker = _of_fetched(History.masker)
    prompt_before_change = _of_fetched(History.prompt_before_change)

    # Questions about lines.
    why = _traced(History.why, lambda target, *_: target.location.checkout.top)
    blame = _traced(History.blame, lambda location, *_: location.checkout.top)
    path_summary = _traced(History.path_summary, lambda location, *_: location.checkout.top)
    commits_summary = _traced(History.commits_summary, lambda commits, cwd, *_: cwd)
    agent_trace = _traced(History.agent_trace, lambda selection, *_: selection.cwd)

    # Model labels and ties are not pushed, and there is no list of words to suggest one from.
    labels_record = unlinked_folders = _always([])
    session_labels = _always(SessionLabels(None, None))
    suggest_query = _always(None)
