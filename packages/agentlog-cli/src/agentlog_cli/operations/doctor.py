"""Checking the installation and warehouse. The output names no project and quotes no log."""

from __future__ import annotations

import os
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from agentlog_cli.operations.launcher import check_launcher, dated_repair
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.operations.removal import unfinished_removal
from agentlog_cli.operations.status import disk_problems, state_problems
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import is_damage, set_aside_files
from agentlog_query.sqlite.database import SCHEMA_VERSION, file_identity
from agentlog_query.sqlite.index.erase import restore_forgotten
from agentlog_query.sqlite.index.power_cuts import check_logs
from agentlog_query.sqlite.label_file import count_model_labels
from agentlog_query.sqlite.maintenance import integrity_faults, set_aside
from agentlog_query.sqlite.storage import storage_stats
from agentlog_query.sqlite.sync_records import harness_problems
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError, ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.config import accept_config_edits, load_config
from agentlog_writer.home.files import abbreviate_home
from agentlog_writer.home.repositories import all_repositories

_PACKAGES = ("format", "writer", "hooks", "query", "cli")
_REBUILD = "`agentlog doctor --rebuild` sets it aside and builds a new one from the logs"


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def run_checks(home: Home) -> Iterator[Check]:
    versions = (f"{name} {import_module(f'agentlog_{name}').__version__}" for name in _PACKAGES)
    yield Check("packages", True, ", ".join(versions))
    runtime = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    yield Check("runtime", True, f"{runtime}, {platform.system()}")
    yield _config(home)
    try:
        yield from _warehouse(home)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        advice = _REBUILD if is_damage(error) else f"unless that passes, {_REBUILD}"
        yield Check("warehouse", False, f"{error}; {advice}")
    except (AgentlogError, OSError) as error:
        yield Check("warehouse", False, abbreviate_home(str(error)))
    yield _home(home)
    fault, repair = check_launcher(home)
    yield Check(
        "launcher", not fault, fault or (dated_repair(repair) if repair else "no fault found")
    )
    yield from (Check("disk", False, problem) for problem in disk_problems(home.path))
    yield from (Check("state", False, problem) for problem in state_problems(home))
    roots = [repository.root for repository in all_repositories(home)]
    gone = sum(not os.path.isdir(root) for root in roots)
    yield Check("repositories", True, f"{len(roots)} known, {gone} no longer there")
    for path in set_aside_files(home):
        yield Check(
            "set aside", True, f"{abbreviate_home(str(path))}; delete it if nothing is missed"
        )


def rebuild(home: Home) -> int:
    """Set the warehouse aside and build another. Return the number of model labels carried over."""
    if identity := file_identity(home.warehouse):
        # Opening it refuses one from a newer release, which must stay as it is.
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):  # noqa: SIM117
            with Warehouse(home) as old:
                # Only the old warehouse knows that this step of an upgrade is still to do.
                if old.is_stale(states.OLD_ARCHIVES):
                    old.refresh()
        set_aside(home, identity)
    with open_warehouse(None, home) as warehouse:
        warehouse.refresh()
        return count_model_labels(warehouse)


def _config(home: Home) -> Check:
    try:
        root = current_root(home)
        config = accept_config_edits(home, root) if root else load_config(home)
    except ConfigError:
        return Check("config", False, "cannot be read, so capture is paused; see `agentlog status`")
    return Check("config", True, f"redaction is {'on' if config.redact else 'off'}")


def _home(home: Home) -> Check:
    shown = abbreviate_home(str(home.path))
    if os.name == "posix" and home.path.exists() and home.path.stat().st_mode & 0o077:
        return Check("home", False, f"{shown} is open to other users; run `chmod 700 {shown}`")
    return Check("home", True, shown)


def _warehouse(home: Home) -> Iterator[Check]:
    with Warehouse(home) as warehouse:
        if faults := integrity_faults(warehouse):
            yield Check("warehouse", False, f"damaged ({faults[0]}); {_REBUILD}")
            return
        restore_forgotten(warehouse)
        check_logs(warehouse)
        warehouse.refresh()
        if unfinished_removal(warehouse):
            yield Check("removal", False, "not finished; `agentlog status` says why")
        to_restore = len(warehouse.listed(states.DAMAGED_LOGS))
        stats, problems = storage_stats(warehouse), harness_problems(warehouse)
    facts = f"schema {SCHEMA_VERSION}, {stats.warehouse_bytes:,} bytes, {stats.sessions:,} sessions"
    yield Check("warehouse", True, f"{facts}; SQLite's and FTS5's integrity checks pass")
    skipped = f"{stats.damaged_lines:,} damaged lines, {stats.unknown_records:,} unknown records"
    advice = "; `agentlog sync` restores what the transcripts still hold" if to_restore else ""
    ignored = stats.ignored_logs and f", {stats.ignored_logs:,} ignored for claiming another's id"
    yield Check("logs", True, f"{stats.log_files:,} files{ignored or ''}, {skipped}{advice}")
    for agent in problems:
        yield Check(
            "sync", False, f"the last one could not read all of {agent}; run `agentlog sync`"
        )
