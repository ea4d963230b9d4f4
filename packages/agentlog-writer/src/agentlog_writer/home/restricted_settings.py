"""The settings in which a repository's config withholds more than the global one.

Each is a short text, "log_user_messages" for a switch that is off or "content_max_chars=200" for a
cap. Those of several repositories add up, and they can be saved with the turn they applied to.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from agentlog_writer.home import Home
from agentlog_writer.home.config import read_settings, repository_config_path
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.repositories import Repository
from agentlog_writer.privacy.config import NO_CAP, REPOSITORY_KEYS, SWITCHES, Config
from agentlog_writer.privacy.policy import Policy

_CAP = "content_max_chars="


def stricter_settings(home: Home, repository: Repository, defaults: Config) -> frozenset[str]:
    """Return them from both the config file and the trusted settings, without asking git."""
    path = repository_config_path(repository.root)
    given = None if repository.is_displaced else read_settings(home, path, REPOSITORY_KEYS)
    found = set()
    for settings in (repository.config, given or {}):
        found |= {key for key in SWITCHES if getattr(defaults, key) and not settings.get(key, True)}
        cap = settings.get("content_max_chars", NO_CAP)
        if cap > 0 and not 0 < defaults.content_max_chars <= cap:
            found.add(f"{_CAP}{cap}")
    return frozenset(found)


def policy_for(home: Home, rules: Collection[str], defaults: Config) -> Policy | None:
    """Return a policy that withholds what the settings among `rules` do; None if there are none."""
    caps = [int(rule.removeprefix(_CAP)) for rule in rules if rule.startswith(_CAP)]
    switches: dict[str, Any] = {key: key not in rules for key in SWITCHES}
    if not caps and all(switches.values()):
        return None
    return make_policy(
        home, defaults._replace(content_max_chars=min(caps, default=NO_CAP), **switches)
    )
