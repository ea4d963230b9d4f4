"""Turning recording on and off for every repository, through the agents' user-level settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from agentlog_cli.operations.first_contact import NO_HOOKS, new_hints
from agentlog_hooks.agents import AGENTS, find_agent
from agentlog_hooks.capture.open_sessions import catch_up
from agentlog_hooks.installing.launcher import link_launcher
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.config import load_config
from agentlog_writer.home.files import abbreviate_home
from agentlog_writer.home.recording import set_recording_everywhere


class GlobalInitResult(NamedTuple):
    # By agent id: the files that hold its hooks, and the hints that have not been shown before.
    hooks: dict[str, list[str]]
    hints: dict[str, list[str]]


def initialise_everywhere(home: Home, agent_ids: Sequence[str] = ()) -> GlobalInitResult:
    """Start recording every repository that is not stopped, for these agents or those present."""
    load_config(home)  # With a bad config, every hook would fail in silence.
    done = GlobalInitResult({}, {})
    for agent in list(map(find_agent, agent_ids)) or [a for a in AGENTS if a.is_present()]:
        advice = [NO_HOOKS]
        if agent.installer:
            installer, root = agent.installer.for_user()
            # As shared hooks, so that git's rules stay as they are in a repository of dotfiles.
            installer.install(root, shared=True)
            advice = installer.advice(Checkout(root, root), root)
        done.hooks[agent.id] = list(map(abbreviate_home, agent.user_hook_files()))
        done.hints[agent.id] = new_hints(home, f"{agent.id} everywhere", advice)
    link_launcher(home)
    set_recording_everywhere(home, True)
    return done


def stop_everywhere(home: Home) -> dict[str, list[str]]:
    """Undo `initialise_everywhere`. Return, by agent id, the files that held its hooks."""
    set_recording_everywhere(home, False)
    catch_up(home)
    removed = {}
    for agent in AGENTS:
        if agent.installer and (files := agent.user_hook_files()):
            installer, root = agent.installer.for_user()
            installer.uninstall(root)
            removed[agent.id] = list(map(abbreviate_home, files))
    return removed
