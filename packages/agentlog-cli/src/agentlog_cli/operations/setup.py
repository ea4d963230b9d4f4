"""Turning recording on and off in a repository."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from agentlog_cli.operations.first_contact import NO_HOOKS, new_hints
from agentlog_cli.operations.mcp_setup import (
    register_servers,
    remove_servers,
    require_mcp_extra,
    servers_of,
)
from agentlog_cli.operations.reading import open_warehouse, remember_config
from agentlog_format.layout import CONFIG, FOLDER, SESSIONS, SUFFIX
from agentlog_hooks.agents import AGENTS, find_agent
from agentlog_hooks.capture.open_sessions import catch_up, discard_repository_snapshots
from agentlog_hooks.installing.launcher import link_launcher
from agentlog_writer.errors import AgentlogError, ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, is_home_folder
from agentlog_writer.home.config import load_config, read_settings, repository_config_path
from agentlog_writer.home.files import abbreviate_home, write_atomically
from agentlog_writer.home.git import GitError, run_git
from agentlog_writer.home.log_folder import prepare_log_folder
from agentlog_writer.home.paths import on_disk
from agentlog_writer.home.pieces import finish_pieces
from agentlog_writer.home.repositories import repair_repository, start_recording, stop_recording
from agentlog_writer.home.restrictions import load_restrictions, wait_for_open_writers
from agentlog_writer.privacy.config import REPOSITORY_KEYS, Config

_IGNORE_RULE = f"{FOLDER}/".encode()


class InitResult(NamedTuple):
    root: str
    # By agent id: the files that hold its hooks, and the hints that have not been shown before.
    hooks: dict[str, list[str]]
    hints: dict[str, list[str]]
    mcp_files: list[str]
    # "added" or "removed", if the repository's .gitignore changed.
    gitignore_rule: str | None
    ignores_logs: bool
    # By file that is meant to be committed: the rule by which git ignores it all the same.
    ignored_files: dict[str, str]


class StopResult(NamedTuple):
    root: str
    # By agent id: the files that held its hooks.
    hooks: dict[str, list[str]]
    mcp_files: list[str]
    was_initialised: bool


def checkout_at(home: Home, folder: str) -> Checkout:
    """Return the repository around a folder, or the folder itself if it is in none."""
    folder = on_disk(folder)
    return find_checkout(home, folder) or Checkout(folder, folder)


def write_global_config(home: Home) -> bool:
    """Write the default global config, unless there is one. Tell whether it was written."""
    if home.config.exists():
        return False
    _write_config(home.config, Config().repository_keys())
    return True


def initialise(
    home: Home,
    folder: str,
    agent_ids: Sequence[str] = (),
    *,
    shared: bool = False,
    mcp: bool = False,
) -> InitResult:
    """Start recording the repository around `folder`, for the given agents or those present."""
    checkout = checkout_at(home, folder)
    root = checkout.root
    if is_home_folder(home, os.path.join(root, FOLDER)):
        raise AgentlogError(f"{root} holds agentlog's own folder; run `agentlog init` in a project")
    agents = [find_agent(name) for name in agent_ids] or [a for a in AGENTS if a.is_present(root)]
    if mcp:
        require_mcp_extra()
    # A server that was registered earlier must lose this machine's paths before it is shared.
    servers = {
        agent: server
        for agent, server in servers_of(agents).items()
        if mcp or (shared and server.is_installed(root))
    }
    for server in servers.values():
        server.check(root)
    defaults, known = load_config(home), repair_repository(home, root)
    settings = read_settings(home, repository_config_path(root), REPOSITORY_KEYS)
    is_new_config = settings is None
    if settings is None:
        # If `git clean` deleted the config, restore the user's last settings.
        settings = {**defaults.repository_keys(), **(known.config if known else {})}
    ignored = defaults._replace(**settings).gitignore
    # Hooks first: a settings file that is refused should leave the repository as it was.
    hooks = {a.id: a.installer.install(root, shared) if a.installer else [] for a in agents}
    sessions = prepare_log_folder(root, gitignore=ignored, refresh=True)
    if is_new_config:
        _write_config(repository_config_path(root), settings)
    if not (readme := sessions.parent / "README.md").exists():
        write_atomically(readme, (files("agentlog_cli") / "folder_readme.md").read_bytes())
    rule = _set_ignored(root, ignored) if checkout.common_git_dir else None
    link_launcher(home)
    server_advice = register_servers(home, root, servers, shared=shared)
    start_recording(home, root, settings)
    wait_for_open_writers()
    if known and known.stopped_without_init:
        _import_again(home)
    hints = {}
    for agent in agents:
        advice = agent.installer.advice(checkout, root) if agent.installer else [NO_HOOKS]
        hints[agent.id] = new_hints(home, f"{agent.id} in {root}", advice)
        hints[agent.id] += server_advice.get(agent.id, ())
    mcp_files = list(dict.fromkeys(server.file for server in servers.values()))
    to_commit = [*chain(*hooks.values()), *mcp_files] if shared else []
    to_commit += [] if ignored else [f"{FOLDER}/{CONFIG}", f"{FOLDER}/{SESSIONS}/*{SUFFIX}"]
    return InitResult(root, hooks, hints, mcp_files, rule, ignored, _ignore_rules(root, to_commit))


def stop(home: Home, folder: str) -> StopResult:
    """Stop recording the repository around `folder`, and remove agentlog's hooks."""
    root = checkout_at(home, folder).root
    if is_home_folder(home, os.path.join(root, FOLDER)):
        raise AgentlogError(f"{root} holds agentlog's own folder; run `agentlog stop` in a project")
    if repository := repair_repository(home, root):
        remember_config(home, repository)
    repository = stop_recording(home, root)
    wait_for_open_writers()
    catch_up(home, root)
    finish_pieces(home, root)
    discard_repository_snapshots(home, root)
    # The server first: an agent may have it in one file with the hooks.
    mcp_files = remove_servers(root)
    removed = {agent.id: agent.installer.uninstall(root) for agent in AGENTS if agent.installer}
    # A global config that cannot be read must not fail a stop. The next capture does this too.
    with suppress(ConfigError):
        if restrictions := load_restrictions(home):
            restrictions.tie_worktrees()
            restrictions.save_findings()
    hooks = {agent: paths for agent, paths in removed.items() if paths}
    return StopResult(root, hooks, mcp_files, was_initialised=not repository.stopped_without_init)


def _import_again(home: Home) -> None:
    """Have the next sync read what it skipped after a `stop` that had no `init` before it."""
    from agentlog_hooks.capture.cursor import restart_all
    from agentlog_query.sqlite.sync_records import clear_sources

    restart_all(home)
    with open_warehouse(None, home, update=False) as warehouse:
        clear_sources(warehouse)


def _write_config(path: Path, settings: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(settings, indent=2).encode() + b"\n")


def _ignore_rules(root: str, paths: list[str]) -> dict[str, str]:
    """Return, for each path that git ignores, the rule and where that stands."""
    stdin, rules = "".join(f"{path}\0" for path in paths).encode(), {}
    with suppress(GitError):
        printed = run_git(root, "check-ignore", "-vz", "--stdin", stdin=stdin) if paths else b""
        fields = iter(os.fsdecode(printed).split("\0"))
        for source, line, pattern, path in zip(*[fields] * 4):
            if not pattern.startswith("!"):
                rules[path] = f'"{pattern}" in {abbreviate_home(source)}, line {line}'
    return rules


def _set_ignored(root: str, ignored: bool) -> str | None:
    path = Path(root, ".gitignore")
    if path.is_symlink():
        return None  # git does not follow it; the folder's own rules still hold.
    content = path.read_bytes() if path.exists() else b""
    lines = content.splitlines(keepends=True)
    others = [line for line in lines if line.strip().strip(b"/") != FOLDER.encode()]
    if ignored and others == lines:
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        separator = newline if content and not content.endswith(b"\n") else b""
        write_atomically(path, content + separator + _IGNORE_RULE + newline, 0o644)
        return "added"
    if not ignored and others != lines:
        write_atomically(path, b"".join(others))
        return "removed"
    return None
