"""The file through which processes share what they have learned about secrets."""

from __future__ import annotations

import os
from pathlib import Path

from agentlog_writer.home.locks import append_lines


class KnownSecretsFile:
    """An append-only file of lines, the first of which is a key. Each reader needs its own object.

    The lines mean nothing here: see `privacy/secrets/_known_secrets.py`.
    """

    def __init__(self, folder: Path) -> None:
        self._path = os.fspath(folder / "hashes")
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
