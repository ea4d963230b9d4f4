"""Telling cheaply whether files have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable


def stamp(paths: Iterable[str]) -> str:
    """Return a text that differs once any of the files is written, created or removed."""
    return ",".join(map(_stamp_of, paths))


def _stamp_of(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "-"
    return f"{status.st_size}@{status.st_mtime_ns}"
