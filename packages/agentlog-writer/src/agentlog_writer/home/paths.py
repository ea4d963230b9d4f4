"""Paths as transcripts give them, which may come from another machine or system."""

from __future__ import annotations

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

# Windows' own path functions allow for that already.
DISK_IGNORES_CASE = sys.platform == "darwin"


def is_local(path: str) -> bool:
    """Tell whether a path is absolute here. Any other would be resolved against our own cwd."""
    return os.path.isabs(path) and "\0" not in path


def is_absolute(path: str) -> bool:
    """Tell whether a path is absolute on POSIX or on Windows, whichever system this is."""
    return path.startswith("/") or path[1:2] == ":"


def with_slashes(path: str) -> str:
    """A backslash separates only in a Windows path; elsewhere it can be part of a name."""
    is_windows = "\\" in path and (os.name == "nt" or re.match(r"[A-Za-z]:\\|\\\\", path))
    return path.replace("\\", "/") if is_windows else path


def absolute(path: str, cwd: str = "") -> str:
    """Return a path as seen from `cwd`, with slashes and without `..` or `~`."""
    if path == "~" or path.startswith(("~/", "~\\")):
        path = os.path.expanduser("~") + path[1:]
    return posixpath.normpath(with_slashes(path if is_absolute(path) else f"{cwd or '.'}/{path}"))


def on_disk(path: str | os.PathLike[str]) -> str:
    """Return a local path with its links followed, and spelled as the disk spells it."""
    real = os.path.realpath(path)
    return _respelled(real) if DISK_IGNORES_CASE else real


def _respelled(path: str) -> str:
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = _respelled(folder)
    with suppress(OSError):
        if name not in (names := os.listdir(folder)) and os.path.lexists(path):
            name = next((each for each in names if _folded(each) == _folded(name)), name)
    return os.path.join(folder, name)


def _folded(path: str) -> str:
    """Return a path in the one form that all its spellings share on this system."""
    if not DISK_IGNORES_CASE:
        # On Windows, this makes letter case and both kinds of slash compare equal.
        return os.path.normcase(path)
    from unicodedata import normalize

    return normalize("NFD", path).lower()


def real_path(path: str) -> str:
    """Return what `absolute` does, with links followed if the path is of this system."""
    path = absolute(path)
    return absolute(on_disk(path)) if is_local(path) else path


def is_within(path: str | None, folder: str) -> bool:
    """Tell whether a path is a folder or lies below it. `..` and symlinks are not resolved."""
    prefix = _folded(folder.rstrip("/" + os.sep) + "/")
    return bool(path) and _folded(f"{path}/").startswith(prefix)


def is_gone(folder: str) -> bool:
    """Hidden entries do not count: an agent or editor may recreate its own in a removed folder."""
    if not is_local(folder):
        return True
    try:
        with os.scandir(folder) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except FileNotFoundError:
        return True
    except OSError:
        return False


def upwards(path: str) -> Iterator[str]:
    """Yield a path as `absolute` returns it, then each folder above it but the root."""
    while path.strip("/"):
        yield path
        path = path.rpartition("/")[0]
