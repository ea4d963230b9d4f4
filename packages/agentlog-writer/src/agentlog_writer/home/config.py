"""Reading the global config and a repository's.

A repository's config file can arrive through git, from anyone. So it can always make agentlog log
less, but it can make it log more only in settings that are trusted: those that `init` accepted,
and this user's own edits since. The repository's entry keeps them, for when the file is gone.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from stat import S_ISREG
from typing import Any

from agentlog_format.layout import CONFIG, FOLDER
from agentlog_writer.errors import ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.git import try_git
from agentlog_writer.home.repositories import Repository, find_repository
from agentlog_writer.home.typed_json import parse_typed_json
from agentlog_writer.privacy.config import (
    FAILURES,
    NO_CAP,
    REPOSITORY_KEYS,
    SWITCHES,
    Config,
    lower_level,
)

MAX_CONFIG_BYTES = 1 << 20
_WRITING_SECONDS = 0.5
_EXPECTED = {
    bool: "true or false",
    int: "-1 (no cap) or a positive whole number",
    list: "a list of strings",
    dict: "an object",
}


def repository_config_path(root: str) -> Path:
    return Path(root, FOLDER, CONFIG)


def load_config(home: Home, root: str | None = None) -> Config:
    """Return the config for a repository, or the global one. Raise ConfigError if one is bad."""
    return _load(home, root)[0]


def accept_config_edits(home: Home, root: str) -> Config:
    """Save the user's edits of a repository's config as trusted, and return the config in force.

    Call `follow_move` first, so that the repository's entry is up to date.
    """
    config, edited = _load(home, root)
    # Find it again: asking git took time, and `stop` may have run since.
    if edited is not None and (repository := find_repository(home, root)):
        repository._replace(config=edited).save(home)
    return config


def _load(home: Home, root: str | None) -> tuple[Config, dict[str, Any] | None]:
    """Return the config in force, and the trusted settings if they differ from those saved."""
    config = Config(**(read_settings(home, home.config, Config._fields) or {}))
    if root is None:
        return config, None
    repository, edited = find_repository(home, root), None
    given = read_settings(home, repository_config_path(root), REPOSITORY_KEYS)
    if repository and repository.periods:
        trusted = _trusted_settings(repository, given)
        config = config._replace(**trusted)
        edited = None if trusted == repository.config else trusted
    return _stricter(config, config._replace(**given or {})), edited


def read_settings(home: Home, path: Path, keys: tuple[str, ...]) -> dict[str, Any] | None:
    """Return the checked values that a config file gives for `keys`; None if there is no file."""
    # A commit could point a symlink at any file, or at a device that never ends.
    if path != home.config and (os.path.islink(path) or os.path.islink(path.parent)):
        raise ConfigError(
            f"{path} must not be a symlink, or inside one; use a real file and folder"
        )
    try:
        content = _read_once_written(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}); fix it") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path} is over 1 MB, too large for a config; fix it")
    if not content.strip():
        # An editor's failed save leaves it so, and the defaults could log what was turned off.
        raise ConfigError(f"{path} is empty; write {{}} in it for the defaults")
    settings = parse_typed_json(content, path)
    for key, value in settings.items():
        if key in keys:
            _check_value(path, key, value)
        elif key not in Config._fields:
            _refuse_misspelling(path, key)
    return {key: value for key, value in settings.items() if key in keys}


def _read_once_written(path: Path) -> bytes:
    """Git and editors create a file and then fill it, so a new one that is empty is read again."""
    while True:
        with path.open("rb") as stream:
            content = stream.read(MAX_CONFIG_BYTES + 1)
            status = os.fstat(stream.fileno())
        # A device, such as /dev/null, may always look new.
        is_new = S_ISREG(status.st_mode) and 0 <= time.time() - status.st_mtime < _WRITING_SECONDS
        if content or not is_new:
            return content
        time.sleep(0.01)


def _check_value(path: Path, key: str, value: Any) -> None:
    expected = type(Config._field_defaults[key])
    valid = type(value) is expected
    if valid and expected is int:
        valid = value == NO_CAP or value > 0
    elif valid and expected is list:
        valid = all(isinstance(item, str) for item in value)
    wanted = _EXPECTED[expected]
    if key == "log_tool_results":
        valid, wanted = valid or value == FAILURES, f'true, false or "{FAILURES}"'
    if not valid:
        raise ConfigError(f'{path}: "{key}" is {value!r:.40}; set it to {wanted}')


def _refuse_misspelling(path: Path, key: str) -> None:
    """A mistyped switch would log what the user turned off. Other keys may be a later release's."""
    from difflib import get_close_matches

    for meant in get_close_matches(key.lower(), Config._fields, n=1, cutoff=0.8):
        raise ConfigError(f'{path}: {key!r:.40} is not a setting; did you mean "{meant}"?')


def _trusted_settings(repository: Repository, given: dict[str, Any] | None) -> dict[str, Any]:
    """Return the settings that this user chose: the saved ones, and edits that git did not make."""
    if given is None or given == repository.config:
        return repository.config
    committed = _committed_settings(repository.root, given)
    if committed is None:
        return given
    edited = {key: value for key, value in given.items() if committed.get(key) != value}
    return {**repository.config, **edited}


def _committed_settings(root: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """Return git's version of the config; None if git has none; `given` if git cannot tell."""
    name = f"{FOLDER}/{CONFIG}"
    if not os.path.exists(os.path.join(root, ".git")):
        return None
    if try_git(root, "ls-files", name) == b"" and not os.path.islink(os.path.join(root, FOLDER)):
        return None
    try:
        return parse_typed_json(try_git(root, "show", f":{name}") or b"", name) or given
    except ConfigError:
        return given


def _stricter(trusted: Config, other: Config) -> Config:
    """Return the trusted config, changed wherever the other one would log less."""
    caps = [config.content_max_chars for config in (trusted, other) if config.content_max_chars > 0]
    switches: dict[str, Any] = {
        key: lower_level(getattr(trusted, key), getattr(other, key)) for key in SWITCHES
    }
    return trusted._replace(
        content_max_chars=min(caps, default=NO_CAP),
        gitignore=trusted.gitignore or other.gitignore,
        **switches,
    )
