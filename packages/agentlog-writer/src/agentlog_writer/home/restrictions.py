"""Which stops and stricter configs apply to work on a path, wherever the session started.

A repository is *restricted* if `stop` has ever run in it, or if its config logs less than the
global one. Its *key* names it. A *rule* is either such a key, meaning that the repository's stops
apply, or one stricter setting: "log_user_messages" for a switch that is off, or one with a value,
such as a cap. Rules are texts, so that those of several repositories add up and can be saved with a
turn. Say a session in ~/work edits api/login.py, and api is a repository that was stopped yesterday
and has a cap:

    keys_of("/home/me/work/api/login.py", now)    {"3f9a"}
    rules_of({"3f9a"}, now, "/home/me/work")      {"3f9a", "content_max_chars=200"}
    admit(record, rules)                          False, since api is stopped at the record's time
"""

from __future__ import annotations

import math
import os
import re
import time
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from agentlog_format import Record
from agentlog_format.layout import FOLDER
from agentlog_format.times import to_ms
from agentlog_writer.errors import ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout, linked_worktrees, origin_of
from agentlog_writer.home.config import load_config, read_settings, repository_config_path
from agentlog_writer.home.moves import all_moves, moved_path
from agentlog_writer.home.paths import (
    absolute,
    is_absolute,
    is_gone,
    is_local,
    is_within,
    real_path,
)
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.projects import LINKED, Projects
from agentlog_writer.home.repositories import Repository, follow_move, locate, repository_entries
from agentlog_writer.home.ties import Ties
from agentlog_writer.privacy.config import FAILURES, NO_CAP, REPOSITORY_KEYS, SWITCHES
from agentlog_writer.privacy.policy import Policy

# A writer must notice `agentlog stop` and a changed config, but checking at every record is slow.
RECHECK_SECONDS = 0.02
_MAX_PATH_CHARS = 4096
_CAP = "content_max_chars="
_ONLY_FAILURES = f"log_tool_results={FAILURES}"
_COARSEST_FILE_TIME_SECONDS = 2
# Folders that hold many projects, on any machine.
_IS_SHARED_FOLDER = re.compile(
    r"(?i)(?:\w:)?(?:/(?:users|home)(?:/[^/]+)?|/root|(?:/private|/var)?/tmp)?/?"
).fullmatch

Keys = frozenset[str]
Rules = frozenset[str]
NONE: frozenset[str] = frozenset()

# By home folder, the last check that found no restriction: the modification time of the folder of
# entries, and the second of the check. Its result is reused until either changes, so a saved entry
# shows at once, and an edited config within a second.
_last_empty_check: dict[Path, tuple[float, int]] = {}


def load_restrictions(home: Home) -> Restrictions | None:
    """Return the restrictions as they stand now, or None if there have never been any."""
    try:
        moment = os.stat(home.repositories).st_mtime, int(time.monotonic())
    except FileNotFoundError:
        return None
    if _last_empty_check.get(home.path) == moment:
        return None
    entries = list(repository_entries(home).values())
    restrictions = Restrictions(home, list(filter(None, entries)))
    # A damaged entry may be a stopped repository's. Looking up one of its paths raises an error.
    if restrictions.restricted or None in entries or home.turn_rules.folder.exists():
        return restrictions
    if time.time() - moment[0] > _COARSEST_FILE_TIME_SECONDS:
        _last_empty_check[home.path] = moment
    return None


def recent_restrictions(home: Home) -> Restrictions | None:
    """Return the restrictions as of at most `RECHECK_SECONDS` ago. It is cheap to call often."""
    return _restrictions_during(home, int(time.monotonic() / RECHECK_SECONDS))


def wait_for_open_writers() -> None:
    """Return once every program that is writing a log will notice a stop or a start."""
    time.sleep(RECHECK_SECONDS)


@lru_cache(maxsize=1)
def _restrictions_during(home: Home, interval: int) -> Restrictions | None:
    return load_restrictions(home)


class Restrictions:
    """Finds the restricted repositories that a path belongs to, and the rules that follow.

    A repository covers its folder, its worktrees and the folders that are tied to it. It also
    covers its submodules and the other clones of its origin, unless `init` or `stop` ran in those.
    """

    def __init__(self, home: Home, known: list[Repository]) -> None:
        self.home, self.known = home, known
        self._defaults = load_config(home)
        self._settings: dict[str, Rules | ConfigError] = {}
        self.restricted = {entry.key: entry for entry in known if self._is_restricted(entry)}
        in_place = (entry for entry in self.restricted.values() if not entry.is_displaced)
        self.roots = {absolute(entry.root): entry.key for entry in in_place}
        self._initialised = {absolute(entry.root) for entry in known if entry.periods}
        self._moves = all_moves(home)
        self._keys: dict[tuple[str, bool], Keys] = {}
        self._own_keys: dict[str, str | None] = {}
        self._policies: dict[Rules, Policy | None] = {}
        self._roots_seen: list[str] = []

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.home)

    @cached_property
    def _projects(self) -> Projects:
        return Projects(self.home)

    def save_findings(self) -> None:
        """Save what lookups have found so far: repositories that have moved, and new ties."""
        roots, self._roots_seen = self._roots_seen, []
        for root in roots:
            follow_move(self.home, root)
        self.ties.save()

    def rules_of(self, keys: Keys, at: int, logged_for: str) -> Rules:
        """Return the rules for work on some repositories, from epoch ms `at` on.

        They leave out the settings of the repository around the folder `logged_for`, since the
        session's own policy has those.
        """
        rules = set()
        for key in keys & self.restricted.keys():
            if self.restricted[key].was_stopped_between(at, math.inf):
                rules.add(key)
            if (settings := self._settings[key]) and key != self._own_key(logged_for):
                if isinstance(settings, ConfigError):
                    raise settings
                rules |= settings
        return frozenset(rules)

    def were_stopped(self, rules: Rules, at: int) -> bool:
        """Tell whether any repository that the rules name was stopped at epoch ms `at`."""
        return any(entry.was_stopped(at) for entry in map(self.restricted.get, rules) if entry)

    def admit(self, record: Record, rules: Rules) -> bool:
        """Strip what the rules forbid from a record, and tell whether to log the rest."""
        if not rules:
            return True
        if self.were_stopped(rules, to_ms(record.t)):
            return False
        if rules not in self._policies:
            self._policies[rules] = self._policy_for(rules)
        policy = self._policies[rules]
        return not policy or policy.admit_ahead(record)

    def apply_between(self, first: float, last: float) -> bool:
        """Tell whether any repository is restricted at some time in a span of epoch ms."""
        return any(
            self._settings[key] or entry.was_stopped_between(first, last)
            for key, entry in self.restricted.items()
        )

    def keys_of(self, path: str, at: int, *, follow_ties: bool = True) -> Keys:
        """Return the restricted repositories that an `absolute` path was in at epoch ms `at`."""
        if not self._moves and (keys := self._keys.get((path, follow_ties))) is not None:
            return keys
        path = real_path(path[:_MAX_PATH_CHARS])
        if self._moves and is_local(path):
            path = absolute(moved_path(os.path.normpath(path), at, self._moves))
        below = []
        while (keys := self._keys.get((path, follow_ties))) is None:
            below.append(path)
            if (keys := self._decided_at(path, follow_ties)) is not None:
                break
            path = path.rpartition("/")[0]
        self._keys.update(((each, follow_ties), keys) for each in below)
        return keys

    def is_unknown(self, folder: str) -> bool:
        """Tell whether the disk no longer says which project a folder was in.

        If so, only its sessions can say. A checkout that contains the user's home folder, or a
        restricted repository, holds other projects too, so it says nothing about a missing folder.
        """
        user_home = real_path("~")
        if not is_absolute(folder) or "\0" in folder or _IS_SHARED_FOLDER(folder):
            return False
        if not is_local(folder):
            return True
        if is_within(user_home, folder) or not is_gone(folder):
            return False
        if not (checkout := find_checkout(self.home, folder)):
            return True
        top = absolute(checkout.top)
        holds_others = any(is_within(path, top) for path in (user_home, *self.roots))
        return holds_others and not os.path.lexists(folder)

    def tie(self, folder: str, key: str) -> None:
        """Note that a folder belongs to a repository."""
        if key not in self.ties.keys_for(folder := real_path(folder)):
            self.ties.add(folder, key)
            self._keys.clear()

    def tie_worktrees(self) -> None:
        """Tie each restricted repository to its origin and worktrees, while the disk shows them."""
        for key, entry in self.restricted.items():
            checkout = None if entry.is_displaced else find_checkout(self.home, entry.root)
            if checkout and checkout.root == entry.root:
                if origin := origin_of(checkout):
                    self.ties.add(origin, key)
                for top in linked_worktrees(checkout):
                    self.tie(top, key)

    def _is_restricted(self, entry: Repository) -> bool:
        if entry.key not in self._settings:
            try:
                self._settings[entry.key] = self._stricter_settings(entry)
            except ConfigError as error:
                # Only work on that repository waits until its config is fixed.
                self._settings[entry.key] = error
        return entry.has_stops or bool(self._settings[entry.key])

    def _stricter_settings(self, entry: Repository) -> Rules:
        """Return them from both the config file and the trusted settings, without asking git."""
        path = repository_config_path(entry.root)
        given = None if entry.is_displaced else read_settings(self.home, path, REPOSITORY_KEYS)
        found = set()
        for settings in (entry.config, given or {}):
            found |= {key for key in SWITCHES if not settings.get(key, True)}
            if settings.get("log_tool_results") == FAILURES and self._defaults.logs_all_output:
                found.add(_ONLY_FAILURES)
            cap = settings.get("content_max_chars", NO_CAP)
            if cap > 0 and not 0 < self._defaults.content_max_chars <= cap:
                found.add(f"{_CAP}{cap}")
        return frozenset(found - {key for key in SWITCHES if not getattr(self._defaults, key)})

    def _policy_for(self, rules: Rules) -> Policy | None:
        """Return a policy that withholds what the settings among `rules` do, if there are any."""
        caps = [int(rule.removeprefix(_CAP)) for rule in rules if rule.startswith(_CAP)]
        switches: dict[str, Any] = {key: key not in rules for key in SWITCHES}
        if _ONLY_FAILURES in rules and switches["log_tool_results"]:
            switches["log_tool_results"] = FAILURES
        elif not caps and all(switches.values()):
            return None
        config = self._defaults._replace(content_max_chars=min(caps, default=NO_CAP), **switches)
        return make_policy(self.home, config)

    def _own_key(self, folder: str) -> str | None:
        if folder not in self._own_keys:
            repository = self._locate(folder)[1]
            self._own_keys[folder] = repository and repository.key
        return self._own_keys[folder]

    def _locate(self, folder: str) -> tuple[Checkout | None, Repository | None]:
        checkout, repository = locate(self.home, folder)
        if repository:
            self._roots_seen.append(repository.root)
        return checkout, repository

    def _decided_at(self, path: str, follow_ties: bool) -> Keys | None:
        """Return the keys if this path decides them, or None if its parent folder does."""
        if not path:
            return NONE
        if is_local(path) and any(os.path.lexists(f"{path}/{name}") for name in (".git", FOLDER)):
            checkout, repository = self._locate(path)
            if checkout and absolute(checkout.top) == path:
                return self._keys_of_checkout(checkout, repository)
        if path in self.roots:
            return frozenset([self.roots[path]])
        if path in self._initialised:
            return NONE
        tied = [*self.ties.keys_for(path), *self._linked_keys(path)] if follow_ties else ()
        return frozenset(tied) if tied and self.is_unknown(path) else None

    def _linked_keys(self, folder: str) -> list[str]:
        """Return the restricted repositories whose project the user has linked a folder to."""
        linked = {tie.project for tie in self._projects.ties_of(folder) if tie.reason == LINKED}
        roots = self.restricted.items() if linked else ()
        return [key for key, entry in roots if self._projects.project_at(entry.root) in linked]

    def _keys_of_checkout(self, checkout: Checkout, repository: Repository | None) -> Keys:
        keys = []
        if repository and self._is_restricted(repository):
            keys.append(repository.key)
            # Its saved entry may still name the folder that it was moved from.
            self.restricted[repository.key] = repository
        if not (repository and (repository.periods or repository.has_stops)):
            git_dir, origin = absolute(checkout.common_git_dir or "/"), origin_of(checkout)
            keys += [key for root, key in self.roots.items() if is_within(git_dir, f"{root}/.git")]
            keys += self._linked_keys(checkout.root)
            if origin:
                keys += self.ties.keys_for(origin)
                # The origin may be a restricted repository's own folder.
                keys += [key for root, key in self.roots.items() if root == real_path(origin)]
        top = absolute(checkout.top)
        for key in keys if top not in self.roots else ():
            # The checkout may be deleted before its sessions are read again.
            self.ties.add(top, key)
        return frozenset(keys)
