"""An editing tool's diff can quote what an earlier command wrote, such as a generated password."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable

from agentlog_format import FileChange, Record, ToolCall
from agentlog_format.fingerprints import fingerprints_of
from agentlog_hooks.worktree.evidence import files_given_output
from agentlog_hooks.worktree.judgement import without_removed_lines
from agentlog_hooks.worktree.scripts import command_of, input_text


def hide_edited_output(
    edits: dict[str, list[tuple[FileChange, ToolCall | None]]],
    committed: Callable[[list[str]], set[str]],
    session: Callable[[], Iterable[Record]],
) -> None:
    """In uncommitted files that a command wrote, keep only the lines that the edits' calls hold.

    `edits` are by path from the top of the working tree, and are changed in place.
    """
    quoting = [path for path, pairs in edits.items() if any(_untyped_marks(*p) for p in pairs)]
    # Git is asked first, because reading the session takes longer as it grows.
    uncommitted = set(quoting) - committed(quoting)
    for path in _written_by_commands(uncommitted, session()) if uncommitted else ():
        for change, call in edits[path]:
            marks = _untyped_marks(change, call)
            if change.diff and "+" in marks:
                change.fingerprints = fingerprints_of(change.diff)
            elif change.diff and marks:
                change.diff = without_removed_lines(change.diff) or None


def _untyped_marks(change: FileChange, call: ToolCall | None) -> set[str]:
    """Return "+" if the call's input lacks an added line, and "-" if it lacks a removed one."""
    if change.op == "created" or not change.diff:
        return set()
    typed = {line.strip() for line in input_text(call).split("\n")} if call else set()
    # A patch has a mark before each line.
    typed |= {line[1:].strip() for line in typed if line[:1] in ("+", "-")} | {""}
    lines = (line for line in change.diff.split("\n") if line[:1] in ("+", "-"))
    return {line[0] for line in lines if line[1:].strip() not in typed}


def _written_by_commands(paths: set[str], records: Iterable[Record]) -> set[str]:
    names = {posixpath.basename(path) for path in paths}
    written: set[str] = set()
    for record in records:
        if isinstance(record, FileChange) and record.op == "created" and record.fingerprints:
            written.add(posixpath.basename(record.file))
        # A snapshot may not have been compared yet, and it does not see ignored files.
        elif isinstance(record, ToolCall) and any(name in command_of(record) for name in names):
            written.update(map(posixpath.basename, files_given_output(command_of(record))))
    return {path for path in paths if posixpath.basename(path) in written}
