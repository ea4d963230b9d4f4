"""The files that a patch in the `*** Begin Patch` form names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from agentlog_writer.privacy.secrets import is_secret_file

# The heading of one file's part: its verb, its path and the path that it moves to.
SECTION = re.compile(
    r"^[ \t]*\*\*\* (Add|Update|Delete) File: (.+?)\s*$(?:\n\*\*\* Move to: (.+?)\s*$)?", re.M
)


def patched_files(patch: str, folder: str | None) -> list[str]:
    """Return the files that a patch names, a moved one under its new name first."""
    names = (name for _, old, new in SECTION.findall(patch) for name in (new, old) if name)
    return [in_folder(folder, name) for name in names]


def main_file(files: Iterable[str]) -> str | None:
    """Return the file to list a patch under. A secret one makes the policy withhold the patch."""
    files = list(files)
    return next(filter(is_secret_file, files), files[0]) if files else None


def in_folder(folder: str | None, path: str) -> str:
    is_on_drive = path[1:2] == ":"
    return posixpath.join(folder, path) if folder and not is_on_drive else path
