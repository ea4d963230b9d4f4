"""Whether a folder is being recorded, and what prevents that."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentlog_cli.operations.destinations import load_auto_push
from agentlog_cli.operations.first_contact import unimported_sessions
from agentlog_cli.operations.launcher import check_launcher
from agentlog_cli.operations.reading import current_root, open_warehouse, sync_is_running
from agentlog_cli.operations.removal import unfinished_removal
from agentlog_cli.operations.setup import checkout_at
from agentlog_cli.operations.sync import archive_notes
from agentlog_format.layout import CONFIG, FOLDER, repository_sessions
from agentlog_hooks.agents import AGENTS
from agentlog_hooks.capture.health import Note, last_error, last_event, load_note
from agentlog_hooks.installing.launcher import hooks_can_run
from agentlog_query.filters.dates import local_time
from agentlog_query.sqlite.storage import Stats, storage_stats
from agentlog_query.sqlite.sync_records import harness_problems, unfinished_run
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.config import (
    accept_config_edits,
    load_config,
    read_settings,
    repository_config_path,
)
from agentlog_writer.home.files import DamagedStateError, abbreviate_home, damaged_states
from agentlog_writer.home.git import is_ignored
from agentlog_writer.home.moves import all_moves
from agentlog_writer.home.paths import on_disk
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.home.projects import Projects
from agentlog_writer.home.recording import is_recorded, stopped_in
from agentlog_writer.home.removals import Removal
from agentlog_writer.home.repositories import Repository, find_repository
from agentlog_writer.home.ties import Ties
from agentlog_writer.privacy.config import REPOSITORY_KEYS

_MIN_FREE_BYTES = 64 * 1024
_CATCH_UP = "fix that, and `agentlog sync` catches up"


class AgentStatus(NamedTuple):
    agent: str
    hook_files: list[str]
    last_event: Note | None
    advice: list[str]


class Status(NamedTuple):
    root: str
    initialized: bool
    recording: bool
    # Whether `init --global` holds.
    recording_everywhere: bool
    # The repository whose `stop` covers this folder: its own, or the one it is a clone of.
    stopped_in: str | None
    hooks: list[AgentStatus]
    mcp_files: list[str]
    stats: Stats | None
    # How many of the agents' transcripts, of any project, `sync` has never read.
    unimported_sessions: int
    config: str | None
    # Whether git would leave a new log out of a commit.
    gitignore: bool
    last_error: Note | None
    # The last failure before a capture that worked.
    past_error: Note | None
    # When the hooks' launcher was last replaced, and why.
    launcher_repair: Note | None
    moved_from: str | None
    # The remote that each session is pushed to when it ends.
    auto_push: str | None
    problems: list[str]


def read_status(home: Home) -> Status:
    """Return the state of recording in the current folder."""
    cwd = on_disk(os.getcwd())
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
    recording, stopped = bool(repository and repository.is_recording), None
    # Any error here is among the problems below.
    with suppress(AgentlogError, OSError):
        stopped = stopped_in(home, cwd)
        recording = recording or bool(find_checkout(home, cwd) and is_recorded(home, root))
    hooks, mcp_files = [], []
    for agent in AGENTS:
        try:
            own = agent.installer.installed(root) if agent.installer else []
            if files := [*own, *map(abbreviate_home, agent.user_hook_files())]:
                advice = agent.installer.advice(checkout, cwd) if agent.installer and own else []
                hooks.append(AgentStatus(agent.id, files, last_event(home, root, agent.id), advice))
            if (server := agent.mcp_server) and server.is_installed(root):
                mcp_files.append(server.file)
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
    problems += [*disk_problems(home.path, repository_sessions(root)), *state_problems(home)]
    auto_push = _auto_push(home, root, problems) if repository else None
    stats = None
    try:
        with open_warehouse(scope, home) as warehouse:
            stats = storage_stats(warehouse, root)
            problems += [*_warehouse_problems(warehouse), *archive_notes(warehouse, root)]
    except (AgentlogError, OSError, sqlite3.DatabaseError) as error:
        problems.append(f"the warehouse cannot be used ({error}); run `agentlog doctor`")
    return Status(
        root=root,
        initialized=bool(repository and repository.periods),
        recording=recording,
        recording_everywhere=home.everywhere.exists(),
        stopped_in=stopped,
        hooks=hooks,
        mcp_files=list(dict.fromkeys(mcp_files)),
        stats=stats,
        unimported_sessions=sum(unimported_sessions(home).values()),
        config=f"{FOLDER}/{CONFIG}" if scope and repository_config_path(root).exists() else None,
        gitignore=is_ignored(root, f"{FOLDER}/sessions/new.jsonl"),
        last_error=last_error(home, root),
        past_error=last_error(home, root, past=True),
        launcher_repair=launcher_repair,
        moved_from=moved_from,
        auto_push=auto_push,
        problems=problems,
    )


def _auto_push(home: Home, root: str, problems: list[str]) -> str | None:
    if failure := load_note(home, root, "push"):
        when = f"{local_time(failure.at):%Y-%m-%d %H:%M}"
        problems.append(f"the background push failed on {when}: {failure.text}")
    try:
        auto = load_auto_push(home, root)
    except DamagedStateError as error:
        problems.append(str(error))
        return None
    return auto.remote if auto else None


def _needs_hooks(root: str) -> bool:
    """Return False for a user whose agents all lack hooks."""
    present = [agent for agent in AGENTS if agent.is_present(root)]
    return not present or any(agent.installer for agent in present)


def _warehouse_problems(warehouse: Warehouse) -> Iterator[str]:
    for agent, text in harness_problems(warehouse).items():
        yield f"last sync of {agent}: {text}"
    if (cause := unfinished_run(warehouse)) and not sync_is_running(warehouse.home):
        yield f"the last sync did not finish ({cause}); run `agentlog sync`"
    yield from filter(None, [unfinished_removal(warehouse)])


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


def disk_problems(*folders: Path) -> Iterator[str]:
    """Yield a line for each folder that cannot be written to, where a hook cannot note that."""
    for folder in filter(os.path.isdir, folders):
        shown = abbreviate_home(str(folder))
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            yield f"{shown} is read-only or not accessible; {_CATCH_UP}"
        # Some network and virtual file systems report no size at all.
        elif (usage := shutil.disk_usage(folder)).total and usage.free < _MIN_FREE_BYTES:
            yield f"the disk of {shown} is full; {_CATCH_UP}"


def state_problems(home: Home) -> Iterator[str]:
    """Yield a line for each damaged file among those that decide what may be logged."""
    for path in damaged_states(home.repositories, Repository):
        yield (
            f"{abbreviate_home(str(path))} is damaged, so its repository is not logged;"
            " restore it, or run `agentlog init` there to record from now on"
        )
    for path in damaged_states(home.removals.folder, Removal):
        yield (
            f"{abbreviate_home(str(path))} is damaged, so its pruned or forgotten session is not"
            " logged; `agentlog doctor` repairs it if the session was forgotten; otherwise restore"
            " it, or delete it to record that session again"
        )
    yield from (str(saved.damage) for saved in (Ties(home), Projects(home)) if saved.damage)
    try:
        all_moves(home)
    except DamagedStateError as error:
        yield str(error)
