"""Reading a patch in the `*** Begin Patch` form, which OpenAI's models write."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from agentlog_format import FileChange, ToolCall
from agentlog_hooks.adapting.diffs import diff_of_hunks, file_change
from agentlog_writer.privacy.secret_files.names import is_secret_file

# The heading of one file's part: its verb, its path and the path that it moves to.
_SECTION = re.compile(
    r"^[ \t]*\*\*\* (Add|Update|Delete) File: (.+?)\s*$(?:\n\*\*\* Move to: (.+?)\s*$)?", re.M
)


def patched_files(patch: str, folder: str | None) -> list[str]:
    """Return the files that a patch names, a moved one under its new name first."""
    names = (name for _, old, new in _SECTION.findall(patch) for name in (new, old) if name)
    return [in_folder(folder, name) for name in names]


def changes_in_patch(call: ToolCall, patch: str, folder: str | None) -> Iterator[FileChange]:
    """Yield the changes of a patch that applied. It lacks line numbers, and deleted files' text."""
    sections = _SECTION.split(patch.rpartition("*** End Patch")[0] or patch)[1:]
    for index in range(0, len(sections), 4):
        verb, name, new_name, body = sections[index : index + 4]
        path, lines = in_folder(folder, name), body.split("\n")
        if verb == "Add":
            added = [line for line in lines if line.startswith("+")]
            yield file_change(call, path, "created", diff_of_hunks([(0, 1, added)]))
        elif verb == "Delete":
            yield file_change(call, path, "deleted", None)
        else:
            diff = diff_of_hunks([(0, 0, lines)], placed=False)
            moved = new_name and in_folder(folder, new_name)
            yield file_change(call, moved or path, "modified", diff, moved_from=moved and path)


def main_file(files: Iterable[str]) -> str | None:
    """Return the file to list a patch under: a secret one if any, so that the patch is withheld."""
    files = list(files)
    return next(filter(is_secret_file, files), files[0]) if files else None


def in_folder(folder: str | None, path: str) -> str:
    """Join a relative path to its folder. Either may have been written on Windows."""
    is_on_drive = path[1:2] == ":"
    return posixpath.join(folder, path) if folder and not is_on_drive else path
