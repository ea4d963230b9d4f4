"""Exclusive locks that end with their process, and appends made under them."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import FileIO
from pathlib import Path

from agentlog_format.layout import APPENDED, LOCK
from agentlog_writer.errors import LockTimeoutError
from agentlog_writer.home.files import open_private

_MAX_TORN_BYTES = 1 << 20
_default_wait: ContextVar[float] = ContextVar("default_wait", default=10.0)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Within the block, set the timeout of every lock that has none of its own."""
    before = _default_wait.set(seconds)
    try:
        yield
    finally:
        _default_wait.reset(before)


if sys.platform == "win32":

    def _try_lock(file: FileIO) -> bool:
        # The import is slow, and most reads take no lock.
        import portalocker

        with suppress(portalocker.LockException):
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            return True
        return False

    def _unlock(file: FileIO) -> None:
        import portalocker

        portalocker.unlock(file)

else:
    # portalocker makes these same calls, but importing it would add 17 ms to every hook.
    import fcntl

    def _try_lock(file: FileIO) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(file: FileIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


class FileLock:
    """Holds a file exclusively inside a `with` block, which gets the open file."""

    def __init__(self, path: str | Path, wait: float | None = None) -> None:
        self._path, self._wait = path, _default_wait.get() if wait is None else wait

    def __enter__(self) -> FileIO:
        self._file = FileIO(_open_own_file(self._path), "r+")
        try:
            self._acquire()
        except BaseException:
            self._file.close()
            raise
        return self._file

    def __exit__(self, *exception: object) -> None:
        with self._file:
            _unlock(self._file)

    def _acquire(self) -> None:
        deadline, pause = time.monotonic() + self._wait, 0.0002
        while not _try_lock(self._file):
            if time.monotonic() >= deadline:
                raise LockTimeoutError(
                    f"another process has held {self._path} for {self._wait:g} s; try again"
                )
            time.sleep(pause)
            # Short pauses, since an append holds the lock for microseconds.
            pause = min(pause * 2, 0.005)


def folder_lock(folder: str | Path, wait: float | None = None) -> FileLock:
    """Return the lock that guards every log in a folder."""
    return FileLock(f"{folder}{os.sep}{LOCK}", wait)


def _open_own_file(path: str | Path) -> int:
    """Open a lock or flag file. If a commit has put a symlink in its place, replace that."""
    # Except on Windows, opening a symlink fails, so an append need not check first.
    if not (os.name == "nt" and os.path.islink(path)):
        try:
            return open_private(path)
        except OSError:
            if not os.path.islink(path):
                raise
    os.unlink(path)
    return open_private(path)


def append_lines(path: str | Path, lines: bytes, header: bytes = b"") -> int:
    """Append whole lines, which have passed the policy, and return the file's new size."""
    with folder_lock(os.path.dirname(path)):
        return append_locked(path, lines, header)


def append_locked(path: str | Path, lines: bytes, header: bytes = b"") -> int:
    """Append while holding the folder's lock. A new or empty file gets `header` first."""
    # The flag tells the index that some log here has grown.
    flag = f"{str(path).rpartition(os.sep)[0]}{os.sep}{APPENDED}"
    if not os.access(flag, os.F_OK):
        os.close(_open_own_file(flag))
    descriptor = open_private(path, os.O_APPEND)
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        if not size:
            lines = header + lines
        else:
            os.lseek(descriptor, -1, os.SEEK_END)
            if os.read(descriptor, 1) != b"\n":
                lines = _after_torn_line(descriptor, size, lines, header)
        written = 0
        try:
            while written < len(lines):
                written += os.write(descriptor, lines[written:])
        except OSError as error:
            # A full disk takes part of a write. Half a record must not stay.
            with suppress(OSError):
                os.ftruncate(descriptor, size)
            raise OSError(error.errno, error.strerror, str(path)) from None
        return size + written
    finally:
        os.close(descriptor)


def _after_torn_line(descriptor: int, size: int, lines: bytes, header: bytes) -> bytes:
    """Return what to append to a file whose last line is unfinished.

    If a killed writer left the start of our first line, that is the rest of it. Otherwise our lines
    begin on a new one. The header is written again if it was torn, or zeroed by a power cut.
    """
    os.lseek(descriptor, max(0, size - _MAX_TORN_BYTES), os.SEEK_SET)
    torn = os.read(descriptor, _MAX_TORN_BYTES).rpartition(b"\n")[2]
    os.lseek(descriptor, 0, os.SEEK_SET)
    header_was_zeroed = os.read(descriptor, 1) == b"\0"
    if header_was_zeroed or (len(torn) == size and torn + b"\n" != header):
        lines = header + lines
    if lines.startswith(torn) and lines[len(torn) : len(torn) + 1] != b"\n":
        return lines[len(torn) :]
    return b"\n" + lines
