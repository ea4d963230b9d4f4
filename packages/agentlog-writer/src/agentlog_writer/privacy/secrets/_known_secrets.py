"""Secrets seen before, recognised again without being stored.

What is saved is a random key and, for each secret, a line with its length, sketch, keyed BLAKE2
hash and kind. Hashing at every position of every text would be far too slow, so the *sketch* says
where to try: it is a keyed two-bit hash of each of the secret's last twelve bytes. It gives away at
most 24 bits to someone who can read it.

Since no values are saved, those that an earlier version should not have learned cannot be picked
out. Each value is judged when it is found in a text instead.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from agentlog_writer.privacy.secrets._distinctive import is_distinctive
from agentlog_writer.privacy.secrets._literals import Literals
from agentlog_writer.privacy.secrets._rule import Span

NAMED = "named"
"""The kind of a secret that the user pointed out, as opposed to one that a rule found."""
UNLEARNED = "UNLEARNED"
"""The kind of a value that the user took back. Earlier versions skip a kind in upper case."""

_SKETCH_LENGTH = 12
_KEY_LENGTH = 64
_LINE = rb"(?m)^(\d{1,9}) ([0-3]{1,12}) ([0-9a-f]{32}) ([A-Za-z0-9-]+);$"
_SKETCH_SYMBOLS = b"\0\1\2\3" * 64


class KnownSecretsStorage(Protocol):
    """Where the key and the lines are kept. Its methods may raise OSError or LockTimeoutError."""

    def read_new(self) -> tuple[bytes, bytes] | None:
        """Return the key and the lines not yet read under it, or None if there is nothing new."""

    def create(self, key: bytes) -> None:
        """Store the key unless there is one. If several processes try, the first one's holds."""

    def append(self, lines: bytes) -> None:
        """Store whole lines after the others."""


class KnownSecrets:
    """Known secrets, shared with other processes if there is a storage.

    `imported` are those of other machines, each with its own key. They are found but not added to.
    """

    def __init__(
        self, storage: KnownSecretsStorage | None, imported: Sequence[KnownSecrets] = ()
    ) -> None:
        self._storage, self._imported = storage, imported
        self._lock = threading.Lock()
        self._unsaved: dict[bytes, str] = {}
        self._key = b""
        # The kind of each hash, and the lengths of the secrets with each sketch.
        self._kinds: dict[bytes, str] = {}
        self._lengths: dict[bytes, set[int]] = {}

    def refresh(self) -> None:
        """Load what other processes have added."""
        for other in self._imported:
            other.refresh()
        if self._storage:
            with self._lock, suppress(OSError):
                self._read(self._storage)

    def add(self, secrets: dict[bytes, str]) -> None:
        """Add secrets with their kinds, and save them."""
        with self._lock:
            if not self._key:
                self._use_key(_new_key())
            for secret, kind in secrets.items():
                if _overrides(kind, self._kinds.get(self._digest(secret))):
                    self._unsaved[secret] = kind
                    self._load(self._line(secret, kind))
            if self._unsaved and self._storage:
                self._storage.create(_new_key())
                self._read(self._storage)
                self._storage.append(self._unsaved_lines())
                self._unsaved.clear()

    def find(self, text: bytes) -> list[Span]:
        """Return every occurrence of a known secret."""
        found = [span for other in self._imported for span in other.find(text)]
        if not self._kinds:
            return found
        with self._lock:
            found = [s for s in found if self._digest(text[s[0] : s[1]]) not in self._kinds]
            for sketch, start in self._sketches.find(text.translate(self._to_sketch)):
                end = start + len(sketch)
                for length in self._lengths[sketch]:
                    if length <= end:
                        value = text[end - length : end]
                        kind = self._kinds.get(self._digest(value), UNLEARNED)
                        if kind == NAMED or (kind != UNLEARNED and is_distinctive(value)):
                            found.append((end - length, end, kind))
        return found

    def _read(self, storage: KnownSecretsStorage) -> None:
        if new := storage.read_new():
            key, lines = new
            if key[:_KEY_LENGTH] != self._key:
                self._use_key(key[:_KEY_LENGTH])
            self._load(lines)

    def _use_key(self, key: bytes) -> None:
        """Start again under a key, knowing only the secrets that are not saved yet."""
        import hashlib

        self._key, self._kinds, self._lengths = key, {}, {}
        self._sketches = Literals(_SKETCH_SYMBOLS, offsets=[4])
        self._hash = hashlib.blake2b(key=key, digest_size=16)
        noise = hashlib.shake_128(key).digest(256)
        # Each four neighbours get all four symbols, so that digits and letters spread evenly.
        table = bytearray()
        for first in range(0, 256, 4):
            four = noise[first : first + 4]
            table += bytes(sorted(b"0123", key=lambda symbol: four[symbol & 3]))
        self._to_sketch = bytes(table)
        self._load(self._unsaved_lines())

    def _load(self, lines: bytes) -> None:
        """A line torn by a crash does not match, and is skipped."""
        for length, sketch, digest, kind in re.findall(_LINE, lines):
            if _overrides(kind.decode(), self._kinds.get(digest)):
                self._kinds[digest] = kind.decode()
            if sketch not in self._lengths:
                self._lengths[sketch] = set()
                self._sketches.add([sketch])
            self._lengths[sketch].add(int(length))

    def _digest(self, secret: bytes) -> bytes:
        keyed = self._hash.copy()
        keyed.update(secret)
        return keyed.hexdigest().encode()

    def _line(self, secret: bytes, kind: str) -> bytes:
        sketch = secret[-_SKETCH_LENGTH:].translate(self._to_sketch)
        return b"%d %b %b %b;\n" % (len(secret), sketch, self._digest(secret), kind.encode())

    def _unsaved_lines(self) -> bytes:
        return b"".join(self._line(*item) for item in self._unsaved.items())


def _overrides(kind: str, known_as: str | None) -> bool:
    """The user's latest decision about a value holds, whatever a rule finds before or after it."""
    return known_as is None or (kind != known_as and kind in (NAMED, UNLEARNED))


def _new_key() -> bytes:
    return os.urandom(_KEY_LENGTH // 2).hex().encode()
