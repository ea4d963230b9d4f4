"""Building the privacy policy, and handing it what it needs from the disk."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentlog_writer.errors import ConfigError
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key
from agentlog_writer.home.locks import append_lines
from agentlog_writer.privacy.config import Config
from agentlog_writer.privacy.policy import Policy
from agentlog_writer.privacy.secret_files.names import is_secret_file
from agentlog_writer.privacy.secrets import Redactor

_MAX_CHARS_READ = 100_000
_HASHES = "hashes"


def make_policy(home: Home, config: Config, top: str | None = None) -> Policy:
    """Return the policy for a config. `top` is the checkout that the records' paths start from."""
    files = _FilesOnDisk(top) if top and os.path.isabs(top) and os.path.isdir(top) else None
    return Policy(config, make_redactor(home, config) if config.redact else None, files)


def make_redactor(home: Home, config: Config) -> Redactor:
    """Return the redactor with the user's patterns and the secrets this machine has seen."""
    try:
        own, *imported = (KnownSecretsFile(path.parent) for path in known_secrets_files(home))
        return Redactor(own, config.redact_patterns, imported)
    except ValueError as error:
        raise ConfigError(f'{home.config}: "redact_patterns": {error}') from None


def known_secrets_files(home: Home) -> list[Path]:
    """Return this machine's file, which need not exist, then those imported from others."""
    folder = home.known_secrets / "imported"
    imported = sorted(folder.glob(f"*/{_HASHES}")) if os.access(folder, os.F_OK) else []
    return [home.known_secrets / _HASHES, *imported]


def adopt_known_secrets(home: Home, content: bytes) -> bool:
    """Keep another machine's file of known secrets, and tell whether the user named a new one."""
    key, *lines = content.split(b"\n")
    for path in filter(Path.exists, known_secrets_files(home)):
        own_key, *own = path.read_bytes().split(b"\n")
        if own_key == key:
            break
    else:
        path, own = home.known_secrets / "imported" / file_key(key.hex()) / _HASHES, []
    held = {b"", *own}
    if added := b"".join(line + b"\n" for line in lines if line not in held):
        append_lines(path, added, header=key + b"\n")
    return b" named;" in added


class _FilesOnDisk:
    def __init__(self, top: str) -> None:
        self._top = top
        self._targets: dict[str, str | None] = {}

    def link_target(self, file: str) -> str | None:
        if file not in self._targets:
            path = os.path.join(self._top, file)
            self._targets[file] = os.path.realpath(path) if os.path.islink(path) else None
        return self._targets[file]

    def secret_lines(self) -> Iterator[str]:
        with suppress(OSError):
            for name in filter(is_secret_file, os.listdir(self._top)):
                if os.path.isfile(path := os.path.join(self._top, name)):
                    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                        yield from file.read(_MAX_CHARS_READ).split("\n")


class KnownSecretsFile:
    """The file through which processes share what they have learned about secrets.

    It is only appended to, and its first line is a key. Each reader needs its own object. The lines
    mean nothing here: see `privacy/secrets/_known_secrets.py`.
    """

    def __init__(self, folder: Path) -> None:
        self._path = os.fspath(folder / _HASHES)
        # The file's size and time when it was last read; None if it was missing or had no key.
        self._version: tuple[int, int] | None = None
        self._key, self._offset = b"", 0

    def read_new(self) -> tuple[bytes, bytes] | None:
        # Asking is cheaper than catching the error, and many users never have the file.
        if self._version is None and not os.access(self._path, os.F_OK):
            return None
        last_version, self._version = self._version, None
        status = os.stat(self._path)
        version = status.st_size, status.st_mtime_ns
        if version == last_version:
            self._version = version
            return None
        with open(self._path, "rb") as stream:
            key = stream.readline()
            if not key.endswith(b"\n"):
                return None
            # Another key means that the file was deleted and begun again.
            offset = self._offset if key == self._key else 0
            stream.seek(offset)
            lines = stream.read()
        self._version, self._key, self._offset = version, key, offset + lines.rfind(b"\n") + 1
        return key, lines

    def create(self, key: bytes) -> None:
        if self._version is None:
            self.append(b"", header=key + b"\n")

    def append(self, lines: bytes, header: bytes = b"") -> None:
        append_lines(self._path, lines, header)
