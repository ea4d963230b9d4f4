"""Listing files, and telling from their sizes and times whether they have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable


def listing(folder: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
    """Return what is in a folder, by name; nothing if there is no such folder."""
    try:
        with os.scandir(os.fspath(folder)) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []


def stamp(paths: Iterable[str]) -> str:
    """Return a text that differs once any of the files is written, created or removed."""
    return ",".join(map(_stamp_of, paths))


def _stamp_of(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "-"
    return f"{status.st_size}@{status.st_mtime_ns}"


def size_of(path: str) -> int:
    """Return a file's size; 0 if it is gone, as a log is once `forget` has taken it."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def change_time(status: os.stat_result) -> int:
    """Return epoch ns. No program can set a ctime, but on Windows that is the time of creation."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if os.name == "nt" else status.st_ctime_ns
