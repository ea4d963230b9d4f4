"""Whose sessions lie in another home folder, such as a backup or a teammate's.

Its git config is read as data, one file at a time. Git itself would follow `include.path` to this
machine's files, and cannot test `includeIf` for a folder that is not here.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from agentlog_format import SessionStart
from agentlog_hooks.capture.cursor import peek_cursor, restart_and_correct
from agentlog_writer.home import Home
from agentlog_writer.home.git import try_git
from agentlog_writer.home.paths import with_slashes
from agentlog_writer.home.users import User, config_entries

# A later one overrides an earlier one.
_CONFIG_FILES = (".config/git/config", ".gitconfig")
# Git's own limit.
_MAX_INCLUDE_DEPTH = 10
_MAX_CONFIG_BYTES = 1024 * 1024
# Where the home may have been on its own machine.
_ORIGINAL_HOME = re.compile(r"(?:~|/root|(?:[A-Za-z]:|/var)?/(?:home|Users)/[^/]+)/")
_FOLDER_CONDITION = re.compile(r"(?s)includeif\.gitdir(/i)?:(.+)\.path")

# The `includeIf` conditions that a setting stands under: a pattern, and whether to ignore case.
_Conditions = tuple[tuple[str, bool], ...]


class OtherHome:
    """Fills in the headers of that home's sessions. A `user` overrides its git config."""

    def __init__(self, folder: Path, user: User | None = None) -> None:
        self.folder, self._user = folder, user
        self._settings = [
            setting
            for name in (() if user else _CONFIG_FILES)
            for setting in self._user_settings(folder / name, (), ())
        ]

    def complete(self, start: SessionStart) -> None:
        """Fill in a blank user. Nothing here shows that session's machine or commits."""
        if not start.user:
            address, name = self._user_of(start)
            start.user, start.user_name = address, start.user_name or name

    def restart_to_fill_in_user(self, home: Home, session_id: str) -> bool:
        """If a source's sessions can now get a user, have its next pass correct their logs."""
        cursor = peek_cursor(home, session_id)
        if not cursor.parser_version:
            # With its cursor lost, any pass does that.
            return bool(self._user or self._settings)
        starts = cursor.starts.values()
        if can_fill := any(not start.user and self._user_of(start).address for start in starts):
            restart_and_correct(home, session_id)
        return can_fill

    def _user_of(self, start: SessionStart) -> User:
        git_dir = with_slashes(start.root or start.cwd or "") + "/.git"
        config = {
            name: value
            for conditions, name, value in self._settings
            if all(self._matches(git_dir, *condition) for condition in conditions)
        }
        return self._user or User.of(config.get("user.email"), config.get("user.name"))

    def _user_settings(
        self, path: Path, conditions: _Conditions, including: tuple[Path, ...]
    ) -> Iterator[tuple[_Conditions, str, str]]:
        file = self._file_inside(path)
        if not file or file in including or len(including) > _MAX_INCLUDE_DEPTH:
            return
        listing = ("config", "--file", str(file), "--no-includes", "--null", "--list")
        for name, value in dict.fromkeys(config_entries(try_git(os.sep, *listing))):
            if name.startswith("user."):
                yield conditions, name, value
            elif (condition := _FOLDER_CONDITION.fullmatch(name)) or name == "include.path":
                further = ((condition[2], bool(condition[1])),) if condition else ()
                included = path.parent / self._mounted(value)
                yield from self._user_settings(included, conditions + further, (*including, file))

    def _file_inside(self, path: Path) -> Path | None:
        """Follow links as they led on their own machine, and never out of that home."""
        try:
            if path.is_symlink():
                path = path.parent / self._mounted(os.readlink(path))
            file = Path(os.path.realpath(path))
            is_inside = file.is_relative_to(self.folder) and file.is_file()
            return file if is_inside and file.stat().st_size <= _MAX_CONFIG_BYTES else None
        except OSError:
            return None

    def _mounted(self, path: str) -> str:
        """Return where a path in that home lies now."""
        relative = self._from_home(with_slashes(path))
        return str(self.folder / relative[2:]) if relative.startswith("~/") else path

    def _from_home(self, path: str) -> str:
        """Return a path with `~` for the home, whether it is named as it was or as it is here."""
        if path.startswith(here := f"{self.folder.as_posix()}/"):
            return "~/" + path.removeprefix(here)
        found = _ORIGINAL_HOME.match(path)
        return "~/" + path[found.end() :] if found else path

    def _matches(self, git_dir: str, pattern: str, ignores_case: bool) -> bool:
        if pattern.startswith(("~/", "./")):
            git_dir, pattern = self._from_home(git_dir), f"~{pattern[1:]}"
        elif not re.match("/|[A-Za-z]:", pattern):
            pattern = f"*/{pattern}"
        pattern += "*" if pattern.endswith("/") else ""
        if ignores_case:
            git_dir, pattern = git_dir.lower(), pattern.lower()
        return fnmatchcase(git_dir, pattern.replace("**/", "*"))
