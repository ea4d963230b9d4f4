"""Importing the history that agents already keep."""

from __future__ import annotations

import os
import re
import shlex
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agentlog_cli.operations.reading import RebuiltError, open_warehouse, remember_config
from agentlog_format.ids import full_id
from agentlog_format.layout import whole_log_name
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.stamps import size_of
from agentlog_hooks.agents import AGENTS, Agent
from agentlog_hooks.capture.health import describe_error
from agentlog_hooks.capture.open_sessions import catch_up
from agentlog_query.sqlite import states, sync_records
from agentlog_query.sqlite.index.power_cuts import check_logs_after_restart
from agentlog_query.sqlite.log_folders import index_again, log_folders
from agentlog_query.sqlite.sync_records import HarnessState, SourceState
from agentlog_query.sqlite.waiting_archives import waiting_archives
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, abbreviate_home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.pieces import finish_pieces
from agentlog_writer.home.removals import is_forgotten
from agentlog_writer.home.repositories import all_repositories

if TYPE_CHECKING:
    from agentlog_hooks.capture.capturer import Captured
    from agentlog_hooks.capture.other_home import OtherHome

# A second sync waits for the first, which can take minutes on a first import.
_LOCK_WAIT_SECONDS = 3600


class AgentReport(NamedTuple):
    """`sessions` and `damaged_lines` count the agent's whole store; the rest count this run."""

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
    sessions_without_user: int


def open_and_sync(
    home: Home, other_home: OtherHome | None, on_progress: Callable[[int, int], None]
) -> list[AgentReport]:
    """Capture and index the agents' stores, which are in `other_home` if that is given.

    If the warehouse turns out to be damaged, this runs again on the rebuilt one.
    """
    for repository in all_repositories(home):
        remember_config(home, repository)
    catch_up(home)
    with suppress(RebuiltError), open_warehouse(None, home, update=False) as warehouse:
        return _sync(warehouse, other_home, on_progress)
    with open_warehouse(None, home) as warehouse:
        return _sync(warehouse, other_home, on_progress)


def archive_notes(warehouse: Warehouse, root: str | None = None) -> list[str]:
    """Return a line for each archive that lies among the logs, and has not been imported."""
    return [
        f"an archive among the logs is not read; run `agentlog import {shlex.quote(str(path))}`"
        for path in waiting_archives(warehouse, root)
    ]


def has_new_history(warehouse: Warehouse) -> bool:
    """Tell whether `sync` would find anything to capture."""
    return any(_StoreScan(agent, None, warehouse).new_sources for agent in AGENTS)


def _sync(
    warehouse: Warehouse, other_home: OtherHome | None, on_progress: Callable[[int, int], None]
) -> list[AgentReport]:
    with warehouse.waiting_at_most(_LOCK_WAIT_SECONDS):
        run = sync_records.start_run(warehouse)
        try:
            reports = _import_all(warehouse, other_home, on_progress)
        except KeyboardInterrupt:
            sync_records.end_run(warehouse, run, "stopped", None)
            raise
        except Exception as error:
            is_safe_to_show = isinstance(error, sqlite3.OperationalError)
            cause = str(error) if is_safe_to_show else describe_error(error)
            # The same failure may keep this from being written too.
            with suppress(sqlite3.DatabaseError):
                sync_records.end_run(warehouse, run, "failed", cause)
            raise
        problem = next((problem for report in reports for problem in report.problems), None)
        sync_records.end_run(warehouse, run, "partial" if problem else "ok", problem)
    return reports


def _import_all(
    warehouse: Warehouse, other_home: OtherHome | None, on_progress: Callable[[int, int], None]
) -> list[AgentReport]:
    check_logs_after_restart(warehouse)
    scans = {agent.id: _StoreScan(agent, other_home, warehouse) for agent in AGENTS}
    if sources := [source for scan in scans.values() for source in scan.new_sources]:
        _import(warehouse, scans, sources, other_home, on_progress)
    else:
        warehouse.refresh()
    if damaged := warehouse.listed(states.DAMAGED_LOGS):
        _restore(warehouse, scans, set(damaged), other_home)
    finish_pieces(warehouse.home)
    reports, harnesses = zip(*(scan.results() for scan in scans.values()))
    sync_records.save_harnesses(warehouse, harnesses)
    # Last, because a saved source is not read again to learn its client's version.
    sync_records.save_sources(warehouse, (s for scan in scans.values() for s in scan.imported))
    return list(reports)


def _import(
    warehouse: Warehouse,
    scans: dict[str, _StoreScan],
    sources: list[Source],
    other_home: OtherHome | None,
    on_progress: Callable[[int, int], None],
) -> None:
    from agentlog_cli.operations.capture_worker import capture_all
    from agentlog_query.sqlite.index.indexer import TRANSACTION_BYTES, Indexer
    from agentlog_writer.home.config import load_config

    load_config(warehouse.home)  # A bad global config is one error, not one for each source.
    indexer, home_logs = Indexer(warehouse), str(warehouse.home.sessions)
    logs: list[str] = []
    unindexed = 0
    with FileLock(warehouse.home.sync_lock, wait=_LOCK_WAIT_SECONDS):
        if warehouse.is_stale():
            warehouse.refresh()
        results = capture_all(warehouse.home, sources, other_home)
        for done, (source, result) in enumerate(results, 1):
            if isinstance(result, str):
                scans[source.agent].problems.append(f"{_locator(source)}: {result}")
            elif not _is_forgotten(warehouse.home, source):
                scans[source.agent].add(source, result)
                grown = [path for path in result.logs if os.path.dirname(path) == home_logs]
                logs += grown
                unindexed += sum(map(size_of, grown))
            # Indexing here, and not afterwards, keeps both cores busy.
            if unindexed > TRANSACTION_BYTES // 2 or done == len(sources):
                indexer.index_logs(logs)
                logs, unindexed = [], 0
            on_progress(done, len(sources))
        # This makes the private copies of repositories' logs, before sources count as imported.
        warehouse.refresh()


def _restore(
    warehouse: Warehouse, scans: dict[str, _StoreScan], logs: set[str], other_home: OtherHome | None
) -> None:
    """Restore what damaged logs have lost, from their private copies and their transcripts."""
    from agentlog_hooks.capture.cursor import restart_if_logged_in
    from agentlog_query.sqlite.index.copies import restore_originals

    for folder in log_folders(warehouse.home):
        restore_originals(folder, logs)
    sources = [
        source
        for scan in scans.values()
        for source in scan.sources
        if restart_if_logged_in(warehouse.home, full_id(source.agent, source.key), logs)
    ]
    index_again(warehouse)
    _import(warehouse, scans, sources, other_home, lambda done, total: None)
    warehouse.set_state(states.DAMAGED_LOGS, None)


class _StoreScan:
    """What one run finds in one agent's store, and what it captures from there."""

    def __init__(self, agent: Agent, other_home: OtherHome | None, warehouse: Warehouse) -> None:
        user_home = other_home.folder if other_home else None
        self._agent, self._location = agent, agent.store.location(user_home)
        self._parser_version = agent.store.PARSER_VERSION
        self._states: dict[str, SourceState] = {}
        self._captures: list[Captured] = []
        self.sources: list[Source] = []
        self.new_sources: list[Source] = []
        self.imported: list[SourceState] = []
        self.problems: list[str] = []
        known = sync_records.known_sources(warehouse, agent.id)
        try:
            for source in agent.store.sources(user_home):
                state = known.get(locator := _locator(source))
                session_id = full_id(source.agent, source.key)
                if other_home and other_home.restart_to_fill_in_user(warehouse.home, session_id):
                    state = None
                if state and not source.is_new(state, self._parser_version):
                    self._states[locator] = state
                elif _is_forgotten(warehouse.home, source):
                    continue
                else:
                    self.new_sources.append(source)
                self.sources.append(source)
        except (AgentlogError, OSError) as error:
            self.problems.append(describe_error(error))

    def add(self, source: Source, captured: Captured) -> None:
        """Count a capture. If it hit a bug it is not `imported`, so the next sync tries again."""
        self._captures.append(captured)
        locator = _locator(source)
        state = self._states[locator] = SourceState(
            source.agent,
            locator,
            source.fingerprint,
            self._parser_version,
            captured.sessions,
            captured.damaged,
        )
        if captured.bug:
            self.problems.append(f"{locator}: {captured.bug}")
        else:
            self.imported.append(state)

    def results(self) -> tuple[AgentReport, HarnessState]:
        """Return what to tell the user, and what to save about the agent."""
        location, problems = abbreviate_home(str(self._location)), list(self.problems)
        sessions = sum(state.sessions for state in self._states.values())
        damaged_lines = sum(state.damaged_lines for state in self._states.values())
        # Having no sessions is no problem in itself: every chat may be empty.
        if damaged_lines and not sessions:
            problems.append(
                f"{location} has conversations but none could be read; upgrade agentlog"
            )
        versions = filter(None, (captured.client_version for captured in self._captures))
        newest = max(versions, key=_version_numbers, default=None)
        report = AgentReport(
            agent=self._agent.id,
            location=location,
            is_found=self._location.exists(),
            sessions=sessions,
            updated_sessions=sum(
                len({whole_log_name(os.path.basename(path)) for path in c.logs})
                for c in self._captures
            ),
            records=sum(captured.records for captured in self._captures),
            unknown_records=sum(captured.unknown for captured in self._captures),
            damaged_lines=damaged_lines,
            notice=_version_notice(self._agent, newest) if newest else None,
            problems=problems,
            sessions_without_user=sum(c.sessions_without_user for c in self._captures),
        )
        return report, HarnessState(
            id=self._agent.id,
            name=self._agent.name,
            default_agent=self._agent.default_persona,
            is_found=report.is_found,
            location=report.location,
            location_variables=self._agent.variables,
            version_seen=newest,
            notice=report.notice,
            problem=next(iter(report.problems), None),
        )


def _version_notice(agent: Agent, version: str) -> str | None:
    tested = agent.adapter.TESTED_VERSION
    is_newer = _version_numbers(version)[:2] > _version_numbers(tested)[:2]
    return (
        f"{agent.name} {version} is newer than {tested}, the last one tested" if is_newer else None
    )


def _is_forgotten(home: Home, source: Source) -> bool:
    # Capturing the source reports a damaged removal entry.
    with suppress(DamagedStateError):
        return is_forgotten(home, full_id(source.agent, source.key))
    return False


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


def _locator(source: Source) -> str:
    path = abbreviate_home(source.path)
    named = path if source.key in path else f"{path}#{source.key}"
    # A file's name can hold bytes that are not UTF-8, which SQLite refuses.
    return named.encode("utf-8", "backslashreplace").decode()
