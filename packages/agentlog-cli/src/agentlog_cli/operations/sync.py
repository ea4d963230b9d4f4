"""Importing the history that agents already keep."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentlog_cli.operations.reading import (
    ReplacedError,
    open_warehouse,
    remember_config,
)
from agentlog_format.ids import full_id
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.stamps import size_of
from agentlog_hooks.agents import AGENTS, Agent
from agentlog_hooks.capture.health import describe_error
from agentlog_hooks.capture.open_sessions import catch_up
from agentlog_query.sqlite import states, sync_records
from agentlog_query.sqlite.index.power_cuts import check_logs_after_restart
from agentlog_query.sqlite.log_folders import index_again, log_folders
from agentlog_query.sqlite.sync_records import HarnessState, SourceState
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, abbreviate_home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.removals import is_forgotten
from agentlog_writer.home.repositories import all_repositories

if TYPE_CHECKING:
    from agentlog_hooks.capture.capturer import Captured

# A second sync waits for the first, which can take minutes on a first import.
_LOCK_WAIT_SECONDS = 3600


class AgentReport(NamedTuple):
    """`sessions` and `damaged_lines` are of the agent's whole store; the rest, of this run."""

    agent: str
    location: str
    is_found: bool
    sessions: int
    updated_sessions: int
    records: int
    unknown_records: int
    damaged_lines: int
    notice: str | None
    problems: list[str]


def open_and_sync(
    home: Home, user_home: Path | None, on_progress: Callable[[int, int], None]
) -> list[AgentReport]:
    """Run `sync` on the warehouse, and on its successor if it turns out to be damaged."""
    for repository in all_repositories(home):
        remember_config(home, repository)
    catch_up(home)
    with suppress(ReplacedError), open_warehouse(None, home, update=False) as warehouse:
        return sync(warehouse, user_home, on_progress)
    with open_warehouse(None, home) as warehouse:
        return sync(warehouse, user_home, on_progress)


def sync(
    warehouse: Warehouse,
    user_home: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[AgentReport]:
    """Capture and index all in the agents' stores, which are under `home` if that is given."""
    with warehouse.waiting_at_most(_LOCK_WAIT_SECONDS):
        return _run(warehouse, user_home, on_progress)


def _run(
    warehouse: Warehouse, user_home: Path | None, on_progress: Callable[[int, int], None]
) -> list[AgentReport]:
    run = sync_records.start_run(warehouse)
    try:
        check_logs_after_restart(warehouse)
        stores = {agent.id: _Store(agent, user_home, warehouse) for agent in AGENTS}
        if changed := [source for store in stores.values() for source in store.changed]:
            imported = _import(warehouse, stores, changed, on_progress)
        else:
            imported = []
            warehouse.refresh()
        if damaged := warehouse.listed(states.DAMAGED_LOGS):
            imported += _restore(warehouse, stores, set(damaged))
        sync_records.save_harnesses(warehouse, [store.harness() for store in stores.values()])
        # Last, since a source that is saved is not read again for what it says of its client.
        sync_records.save_sources(warehouse, imported)
    except KeyboardInterrupt:
        sync_records.end_run(warehouse, run, "stopped", None)
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, sqlite3.OperationalError) else describe_error(error)
        # What failed may well keep this from being written too.
        with suppress(sqlite3.DatabaseError):
            sync_records.end_run(warehouse, run, "failed", cause)
        raise
    reports = [store.report() for store in stores.values()]
    problem = next((problem for report in reports for problem in report.problems), None)
    sync_records.end_run(warehouse, run, "partial" if problem else "ok", problem)
    return reports


def has_news(warehouse: Warehouse) -> bool:
    """Tell whether an agent's store holds anything that `sync` has not read."""
    return any(_Store(agent, None, warehouse).changed for agent in AGENTS)


def _import(
    warehouse: Warehouse,
    stores: dict[str, _Store],
    sources: list[Source],
    on_progress: Callable[[int, int], None],
) -> list[SourceState]:
    from agentlog_cli.operations.capture_worker import capture_all
    from agentlog_query.sqlite.index.indexer import TRANSACTION_BYTES, Indexer
    from agentlog_writer.home.config import load_config

    load_config(warehouse.home)  # A bad global config is one error, not one for each source.
    indexer, home_logs = Indexer(warehouse), str(warehouse.home.sessions)
    logs: list[str] = []
    imported: list[SourceState] = []
    unindexed = 0
    with FileLock(warehouse.home.sync_lock, wait=_LOCK_WAIT_SECONDS):
        if warehouse.has_unfinished_work():
            warehouse.refresh()
        for done, (source, result) in enumerate(capture_all(warehouse.home, sources), 1):
            store = stores[source.agent]
            if isinstance(result, str):
                store.problems.append(f"{_locator(source)}: {result}")
            elif not _is_forgotten(warehouse.home, source):
                state = store.note(source, result)
                if result.bug:
                    store.problems.append(f"{state.locator}: {result.bug}")
                else:
                    imported.append(state)
                grown = [path for path in result.logs if os.path.dirname(path) == home_logs]
                logs += grown
                unindexed += sum(map(size_of, grown))
            # Indexing here, and not afterwards, keeps both cores busy.
            if unindexed > TRANSACTION_BYTES // 2 or done == len(sources):
                indexer.index_logs(logs)
                logs, unindexed = [], 0
            on_progress(done, len(sources))
        # A source counts as imported only once a repository's log of it has its private copy.
        warehouse.refresh()
    return imported


def _restore(warehouse: Warehouse, stores: dict[str, _Store], logs: set[str]) -> list[SourceState]:
    """Get back what damaged logs have lost, from their private copies and their transcripts."""
    from agentlog_hooks.capture.cursor import restart_if_logged_in
    from agentlog_query.sqlite.index.copies import restore_originals

    for folder in log_folders(warehouse.home):
        restore_originals(folder, logs)
    sources = [
        source
        for store in stores.values()
        for source in store.sources
        if restart_if_logged_in(warehouse.home, full_id(source.agent, source.key), logs)
    ]
    index_again(warehouse)
    imported = _import(warehouse, stores, sources, lambda done, total: None)
    warehouse.set_state(states.DAMAGED_LOGS, None)
    return imported


class _Store:
    """One agent's store, and what this run finds in it."""

    def __init__(self, agent: Agent, user_home: Path | None, warehouse: Warehouse) -> None:
        self._agent, self._location = agent, agent.store.location(user_home)
        self._parser_version = agent.store.PARSER_VERSION
        self._states: dict[str, SourceState] = {}
        self._versions: list[str] = []
        self._updated = self._records = self._unknown = 0
        self.sources: list[Source] = []
        self.changed: list[Source] = []
        self.problems: list[str] = []
        known = sync_records.known_sources(warehouse, agent.id)
        try:
            for source in agent.store.sources(user_home):
                state = known.get(locator := _locator(source))
                if state and state[2:4] == (source.fingerprint, self._parser_version):
                    self._states[locator] = state
                elif _is_forgotten(warehouse.home, source):
                    continue
                else:
                    self.changed.append(source)
                self.sources.append(source)
        except (AgentlogError, OSError) as error:
            self.problems.append(describe_error(error))

    def note(self, source: Source, captured: Captured) -> SourceState:
        self._updated += len({os.path.basename(path) for path in captured.logs})
        self._records += captured.records
        self._unknown += captured.unknown
        self._versions += filter(None, [captured.client_version])
        state = SourceState(
            source.agent,
            _locator(source),
            source.fingerprint,
            self._parser_version,
            captured.sessions,
            captured.damaged,
        )
        self._states[state.locator] = state
        return state

    def report(self) -> AgentReport:
        known, problems = self._states.values(), list(self.problems)
        location, sessions = abbreviate_home(str(self._location)), sum(s.sessions for s in known)
        # A chat that was opened and left without a word is no session, and no problem.
        if not sessions and any(state.damaged_lines for state in known):
            problems.append(
                f"{location} has conversations but none could be read; upgrade agentlog"
            )
        return AgentReport(
            agent=self._agent.id,
            location=location,
            is_found=self._location.exists(),
            sessions=sessions,
            updated_sessions=self._updated,
            records=self._records,
            unknown_records=self._unknown,
            damaged_lines=sum(state.damaged_lines for state in known),
            notice=self._notice(),
            problems=problems,
        )

    def harness(self) -> HarnessState:
        agent, report = self._agent, self.report()
        return HarnessState(
            id=agent.id,
            name=agent.name,
            default_agent=agent.default_persona,
            is_found=report.is_found,
            location=report.location,
            location_variables=agent.variables,
            version_seen=max(self._versions, key=_numbers, default=None),
            notice=report.notice,
            problem=next(iter(report.problems), None),
        )

    def _notice(self) -> str | None:
        if newest := max(self._versions, key=_numbers, default=None):
            tested = self._agent.adapter.TESTED_VERSION
            if _numbers(newest)[:2] > _numbers(tested)[:2]:
                return f"{self._agent.name} {newest} is newer than {tested}, the last one tested"
        return None


def _is_forgotten(home: Home, source: Source) -> bool:
    # Its capture reports the damage.
    with suppress(DamagedStateError):
        return is_forgotten(home, full_id(source.agent, source.key))
    return False


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


def _locator(source: Source) -> str:
    path = abbreviate_home(source.path)
    named = path if source.key in path else f"{path}#{source.key}"
    # A file's name can hold bytes that are no text, which SQLite refuses.
    return named.encode("utf-8", "backslashreplace").decode()
