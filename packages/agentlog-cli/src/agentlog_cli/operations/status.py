"""Whether a folder is being recorded, and what prevents that."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentlog_cli.operations.finish_removal import unfinished_removal
from agentlog_cli.operations.launcher import check_launcher
from agentlog_cli.operations.reading import current_root, open_warehouse, sync_is_running
from agentlog_cli.operations.setup import checkout_at, is_ignored
from agentlog_cli.operations.troubles import disk_troubles, state_troubles
from agentlog_format.layout import CONFIG, FOLDER, repository_sessions
from agentlog_format.times import now_ms
from agentlog_hooks.agents import AGENTS, Agent
from agentlog_hooks.capture.health import Note, last_error, last_event
from agentlog_hooks.installing.launcher import hooks_can_run
from agentlog_query.sqlite.storage import Stats, storage_stats
from agentlog_query.sqlite.sync_records import harness_problems, unfinished_run
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.config import (
    accept_config_edits,
    load_config,
    read_settings,
    repository_config_path,
)
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.home.repositories import find_repository
from agentlog_writer.home.restrictions import load_restrictions
from agentlog_writer.privacy.config import REPOSITORY_KEYS


class AgentStatus(NamedTuple):
    agent: str
    hook_files: list[str]
    last_event: Note | None
    advice: list[str]


class Status(NamedTuple):
    root: str
    initialized: bool
    recording: bool
    # The repository whose `stop` covers this folder: its own, or the one it is a clone of.
    stopped_in: str | None
    hooks: list[AgentStatus]
    stats: Stats | None
    config: str | None
    gitignore: bool
    last_error: Note | None
    # The last failure before a capture that worked.
    past_error: Note | None
    # When the hooks' launcher was last replaced, and why.
    launcher_repair: Note | None
    moved_from: str | None
    problems: list[str]


def read_status(home: Home) -> Status:
    """Return the state of recording in the current folder."""
    cwd = os.path.realpath(os.getcwd())
    checkout, scope = checkout_at(home, cwd), current_root(home)
    root, problems = checkout.root, []
    repository = moved_from = None
    with suppress(DamagedStateError):
        repository = find_repository(home, root)
        moves = [move for move in all_moves(home) if repository and move.key == repository.key]
        moved_from = moves[-1].source if moves else None
    if repository and repository.periods and not repository.is_in_place:
        problems.append(
            "this is not the checkout that `agentlog init` ran in; run it here to record"
        )
        repository = None
    recording = bool(repository and repository.is_recording)
    hooks = []
    for agent in AGENTS:
        try:
            hooks += _agent_status(home, agent, checkout, cwd)
        except AgentlogError as error:
            problems.append(str(error))
    launcher_problem, launcher_repair = check_launcher(home)
    problems += filter(None, [launcher_problem])
    if recording and not hooks and _needs_hooks(root):
        problems.append(
            "no hooks are installed; run `agentlog init`, and `agentlog sync` to catch up"
        )
    elif recording and hooks and not (launcher_problem or hooks_can_run(home)):
        problems.append("hooks cannot find the agentlog command; run `agentlog init` again")
    problems += _config_problems(home, scope)
    problems += [*disk_troubles(home.path, repository_sessions(root)), *state_troubles(home)]
    stats = None
    try:
        with open_warehouse(scope, home) as warehouse:
            stats = storage_stats(warehouse, root)
            problems += _warehouse_problems(warehouse)
    except (AgentlogError, OSError, sqlite3.DatabaseError) as error:
        problems.append(f"the warehouse cannot be used ({error}); run `agentlog doctor`")
    return Status(
        root=root,
        initialized=bool(repository and repository.periods),
        recording=recording,
        stopped_in=_stopped_in(home, cwd),
        hooks=hooks,
        stats=stats,
        config=f"{FOLDER}/{CONFIG}" if scope and repository_config_path(root).exists() else None,
        gitignore=is_ignored(root),
        last_error=last_error(home, root),
        past_error=last_error(home, root, past=True),
        launcher_repair=launcher_repair,
        moved_from=moved_from,
        problems=problems,
    )


def _needs_hooks(root: str) -> bool:
    """Return False for a user whose agents all lack hooks."""
    present = [agent for agent in AGENTS if agent.is_present(root)]
    return not present or any(agent.installer for agent in present)


def _stopped_in(home: Home, folder: str) -> str | None:
    # Any error here is already among the problems.
    with suppress(AgentlogError, OSError):
        if restrictions := load_restrictions(home):
            now = now_ms()
            keys = restrictions.keys_of(absolute(folder), now)
            restrictions.save_findings()
            covering = map(restrictions.restricted.get, keys)
            return min((e.root for e in covering if e and e.was_stopped(now)), default=None)
    return None


def _warehouse_problems(warehouse: Warehouse) -> Iterator[str]:
    yield from (
        f"last sync of {agent}: {text}" for agent, text in harness_problems(warehouse).items()
    )
    if (run := unfinished_run(warehouse)) and not sync_is_running(warehouse.home):
        yield f"the last sync did not finish ({run[1] or 'it was stopped'}); run `agentlog sync`"
    yield from filter(None, [unfinished_removal(warehouse)])


def _agent_status(home: Home, agent: Agent, checkout: Checkout, cwd: str) -> list[AgentStatus]:
    if agent.installer and (files := agent.installer.installed(checkout.root)):
        event = last_event(home, checkout.root, agent.id)
        return [AgentStatus(agent.id, files, event, agent.installer.advice(checkout, cwd))]
    return []


def _config_problems(home: Home, root: str | None) -> list[str]:
    try:
        config = accept_config_edits(home, root) if root else load_config(home)
        make_redactor(home, config)
    except AgentlogError as error:
        return [f"capture is paused: {error}"]
    given = read_settings(home, repository_config_path(root), REPOSITORY_KEYS) if root else None
    waiting = [key for key, value in (given or {}).items() if getattr(config, key) != value]
    if waiting:
        return [f"{', '.join(waiting)} changed through git; run `agentlog init` to accept that"]
    return []
