"""Secrets seen before, recognised again without being stored.

The file is append-only. Its first line is a random key, and each other line is one secret's
length, sketch, keyed BLAKE2 hash and kind. Hashing at every position of every text would be far
too slow, so the sketch says where to try: it is a keyed two-bit hash of each of the secret's last
twelve bytes. It gives away at most 24 bits to someone who can read the file.

Since the file holds no values, it cannot be cleared of those that an earlier version should not
have learned. Each value is judged when it is found in a text instead.
"""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.privacy.secrets._distinctive import is_distinctive
from agentlog_writer.privacy.secrets._literals import Literals
from agentlog_writer.privacy.secrets._rule import Span

NAMED = "named"
"""The kind of a secret that the user pointed out, as opposed to one that a rule found."""
UNLEARNED = "UNLEARNED"
"""The kind of a value that the user took back. Earlier versions skip a kind in upper case."""

_SKETCH_LENGTH = 12
_KEY_LENGTH = 64
_ENTRY = rb"(?m)^(\d{1,9}) ([0-3]{1,12}) ([0-9a-f]{32}) ([A-Za-z0-9-]+);$"
_SKETCH_SYMBOLS = bytes(byte % 4 for byte in range(256))


class Memory:
    """Known secrets, shared through a folder with other processes if there is one."""

    def __init__(self, folder: Path | None) -> None:
        self._path = os.fspath(folder / "hashes") if folder else None
        self._lock = threading.RLock()
        self._version: tuple[int, int] | None = None
        self._unsaved: dict[bytes, str] = {}
        self._start_over(b"")

    def _start_over(self, key: bytes) -> None:
        self._key, self._offset = key, 0
        self._kinds: dict[bytes, str] = {}
        self._lengths: dict[bytes, set[int]] = {}
        self._sketches = Literals(_SKETCH_SYMBOLS, offsets=[4])
        if key:
            import hashlib

            self._hash = hashlib.blake2b(key=key, digest_size=16)
            noise = hashlib.shake_128(key).digest(256)
            # Each four neighbours get all four symbols, so that digits and letters spread evenly.
            table = bytearray()
            for first in range(0, 256, 4):
                four = noise[first : first + 4]
                table += bytes(sorted(b"0123", key=lambda symbol: four[symbol & 3]))
            self._table = bytes(table)
            for secret, kind in self._unsaved.items():
                self._take(self._entry(secret, kind))

    def refresh(self) -> None:
        """Take in what other processes have added."""
        # Asking is cheaper than catching the error, and many users never have the file.
        if self._path is None or (self._version is None and not os.access(self._path, os.F_OK)):
            return
        try:
            status = os.stat(self._path)
            if (status.st_size, status.st_mtime_ns) != self._version:
                with self._lock:
                    self._read(self._path)
                    self._version = status.st_size, status.st_mtime_ns
        except OSError:
            self._version = None

    def learn(self, secrets: dict[bytes, str]) -> None:
        """Add secrets with their kinds; if they cannot be saved, this process still knows them."""
        with suppress(OSError, LockTimeoutError):
            self.add(secrets)

    def add(self, secrets: dict[bytes, str]) -> None:
        """Add secrets with their kinds, and save them."""
        with self._lock:
            if not self._key:
                self._start_over(_new_key())
            for secret, kind in secrets.items():
                if _overrides(kind, self._kinds.get(self._digest(secret))):
                    self._unsaved[secret] = kind
                    self._take(self._entry(secret, kind))
            if self._unsaved and self._path:
                self._save(self._path)

    def find(self, text: bytes) -> list[Span]:
        """Return every occurrence of a known secret."""
        if not self._kinds:
            return []
        found = []
        with self._lock:
            for sketch, start in self._sketches.find(text.translate(self._table)):
                end = start + len(sketch)
                for length in self._lengths[sketch]:
                    if length <= end:
                        value = text[end - length : end]
                        kind = self._kinds.get(self._digest(value), UNLEARNED)
                        if kind == NAMED or (kind != UNLEARNED and is_distinctive(value)):
                            found.append((end - length, end, kind))
        return found

    def _digest(self, secret: bytes) -> bytes:
        keyed = self._hash.copy()
        keyed.update(secret)
        return keyed.hexdigest().encode()

    def _entry(self, secret: bytes, kind: str) -> bytes:
        sketch = secret[-_SKETCH_LENGTH:].translate(self._table)
        return b"%d %b %b %b;\n" % (len(secret), sketch, self._digest(secret), kind.encode())

    def _take(self, entries: bytes) -> None:
        """A line torn by a crash does not match, and is passed over."""
        for length, sketch, digest, kind in re.findall(_ENTRY, entries):
            if _overrides(kind.decode(), self._kinds.get(digest)):
                self._kinds[digest] = kind.decode()
            if sketch not in self._lengths:
                self._lengths[sketch] = set()
                self._sketches.add([sketch])
            self._lengths[sketch].add(int(length))

    def _read(self, path: str) -> None:
        with open(path, "rb") as stream:
            first_line = stream.readline()
            if not first_line.endswith(b"\n"):
                return
            key = first_line[:_KEY_LENGTH]
            if key != self._key:
                self._start_over(key)
            stream.seek(self._offset)
            added = stream.read()
        self._offset += added.rfind(b"\n") + 1
        self._take(added)

    def _save(self, path: str) -> None:
        from agentlog_writer.home.locks import append_lines

        if self._version is None or not self._offset:
            # Of several processes that begin the file at once, the first one's key holds.
            append_lines(path, b"", header=_new_key() + b"\n")
            self._read(path)
        append_lines(path, b"".join(self._entry(*item) for item in self._unsaved.items()))
        self._unsaved.clear()


def _overrides(kind: str, known_as: str | None) -> bool:
    """The user's latest word on a value holds, whatever a rule finds before or after it."""
    return known_as is None or (kind != known_as and kind in (NAMED, UNLEARNED))


def _new_key() -> bytes:
    return os.urandom(_KEY_LENGTH // 2).hex().encode()
