"""What is logged of the changes that were seen around commands, whoever saw them.

Our snapshots and the clients' own reports all come through here. Each change becomes one of:

- a `file_change` with its diff, if git tracks the file or the command itself holds the new lines;
- a `file_change` with fingerprints, if its text is the command's output;
- a share of one `changes-summary` event, if it is one of the many files of an install or a build;
- a name in a `changes-unknown` event, if nothing shows that the command made all of it.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from agentlog_format import FileChange
from agentlog_format.fingerprints import fingerprints_of
from agentlog_hooks.adapting.diffs import diff_of_patch
from agentlog_hooks.worktree._hand_edits import without_hand_edits, words_of
from agentlog_hooks.worktree._hashed_lines import HASHED, hash_of
from agentlog_hooks.worktree.evidence import KEYWORDS_OF_FIXES, Evidence, Run, is_reformatted
from agentlog_hooks.worktree.file_kinds import installed_folder, is_prose, output_folder
from agentlog_hooks.worktree.scripts import Scripts
from agentlog_writer.privacy.secrets import names_secret_file
from agentlog_writer.privacy.shell_steps import shell_steps

UNEXPLAINED = "these files have changes that nothing shows to be the command's"
MAX_LISTED = 20

# A longer diff is left out of the log; its counts stay.
_MAX_DIFF_CHARS = 1024 * 1024
_MAX_FINGERPRINTS = 10_000
# More files than this are summed up: in the folders of installs and builds, and anywhere.
_MAX_OUTPUT_FILES = 10
_MAX_UNTRACKED_FILES = 100
# The most new files in one folder that a person is taken to save during a command.
_MAX_SAVED_FILES = 4


class Seen(NamedTuple):
    """A change, with its path from the top of the working tree, and the calls around it."""

    change: FileChange
    # True if a commit had the file before the command ran.
    is_tracked: bool
    # The calls that may have made its last change, and all whose work may be in its diff.
    suspects: Sequence[Run]
    runs: Sequence[Run]
    # False if it may also have changed between the calls.
    is_timed: bool = True
    # True if its author is known already, and only its text is to be judged.
    is_credited: bool = False


class Judgement(NamedTuple):
    changes: list[FileChange]
    unexplained: list[str]
    # The data of a `changes-summary` event, if there is to be one.
    summary: dict[str, Any] | None


def judge(seen: Sequence[Seen], scripts: Scripts) -> Judgement:
    """Decide on changes that were seen together. Those that are kept are edited in place."""
    runs = {run for each in seen for run in (*each.runs, *each.suspects)}
    commands = {run: _Command(run, scripts) for run in runs}
    # An environment's scripts lie beside its packages.
    installed = {folder for each in seen if (folder := installed_folder(each.change.file))}
    many = _created_in_numbers(seen)
    credited, unexplained = [], []
    for each in seen:
        is_installed = _folder_among(each.change.file, installed)
        if is_installed:
            credited.append(each)
        elif not (each.is_credited or _is_explained(each, commands, many)):
            unexplained.append(each.change.file)
        elif not _drop_hand_edits(each, commands):
            credited.append(each)
        else:
            unexplained.append(each.change.file)
            credited += [each] if each.change.diff or each.change.moved_from else []
    summed = _to_sum_up(credited, commands, installed)
    kept = [each for each in credited if each.change.file not in summed]
    for each in kept:
        _limit_text(each, commands)
    changes = [each.change for each in credited if each.change.file in summed]
    folders = [name for name, _ in Counter(summed.values()).most_common(MAX_LISTED)]
    summary = {"folders": folders, **Counter(str(change.op) for change in changes)}
    return Judgement([each.change for each in kept], unexplained, summary if summed else None)


def listed(paths: Sequence[str]) -> list[str]:
    """Return paths for an event. Of many, those of an install or a build become their folder."""
    if len(paths) <= MAX_LISTED:
        return list(paths)
    return list(dict.fromkeys(output_folder(path) or path for path in paths))


class _Command:
    def __init__(self, run: Run, scripts: Scripts) -> None:
        self._line, self._is_shell = run.command, run.is_shell
        self.evidence = Evidence(run, scripts)

    @cached_property
    def names_secret_file(self) -> bool:
        return self._is_shell and names_secret_file(self._line)

    @cached_property
    def _text(self) -> str:
        """The line as typed, without its quotes, and with the escapes that `printf` expands."""
        unquoted = "\n".join(" ".join(step.arguments) for step in shell_steps(self._line))
        expanded = re.sub(r"\\[ntr]|\\(?=\W)", "", f"{self._line}\n{unquoted}")
        return _squeezed(f"{self._line}\n{unquoted}\n{expanded}")

    @cached_property
    def _lines(self) -> set[str]:
        return set(self._text.split("\n"))

    @cached_property
    def words(self) -> set[str]:
        # A task such as `npm run format` may run a fixer too.
        texts = [*self.evidence.texts, *(KEYWORDS_OF_FIXES if self.evidence.formats else ())]
        return words_of([*texts, *(re.sub(r"\\\w", " ", text) for text in texts)])

    def holds(self, line: str) -> bool:
        line = _squeezed(line)
        return line in self._lines or line in self._text


def _squeezed(text: str) -> str:
    return re.sub(r"[^\S\n]+", "", text)


def _created_in_numbers(seen: Sequence[Seen]) -> set[str]:
    """Return the new files of each top folder that gained more than a person saves at a time."""
    by_top: dict[str, list[str]] = {}
    for path in (each.change.file for each in seen if each.change.op == "created"):
        if not ((is_prose(path) and "/" not in path) or output_folder(path)):
            by_top.setdefault(path[: path.find("/") + 1], []).append(path)
    return {path for paths in by_top.values() if len(paths) > _MAX_SAVED_FILES for path in paths}


def _is_explained(seen: Seen, commands: dict[Run, _Command], created_in_numbers: set[str]) -> bool:
    change, around = seen.change, [commands[run] for run in seen.runs]
    if any(command.evidence.checks_out_files for command in around):
        # Even a file that another step names may hold what was checked out.
        return _was_typed(change, around)
    evidence = [commands[run].evidence for run in seen.suspects]
    if seen.is_timed and any(each.is_short for each in evidence):
        return True
    if any(each.explains(change, is_tracked=seen.is_tracked) for each in evidence):
        return True
    if change.file in created_in_numbers and any(each.may_create_files for each in evidence):
        return True
    are_short = all(each.is_short for each in evidence)
    return are_short and any(each.runs_unknown_program for each in evidence)


def _literal_writers(seen: Seen, commands: dict[Run, _Command]) -> list[_Command]:
    """Return the commands that may have written a file, if they write only their own words."""
    change = seen.change
    writers = [
        each
        for each in (commands[run] for run in seen.runs)
        if each.evidence.is_short
        or each.evidence.writes_only_its_words(change)
        or each.evidence.explains(change, is_tracked=seen.is_tracked)
    ]
    return writers if all(each.evidence.writes_only_its_words(change) for each in writers) else []


def _drop_hand_edits(seen: Seen, commands: dict[Run, _Command]) -> bool:
    """Take the lines that no command can have written out of a change. Tell if there were any."""
    change = seen.change
    writers = _literal_writers(seen, commands) if change.diff else []
    if not (change.diff and writers):
        return False
    formats = any(each.evidence.formats for each in writers)
    if formats and is_reformatted(change.diff):
        return False
    own = without_hand_edits(
        change.diff,
        writers[0].words if len(writers) == 1 else set().union(*(each.words for each in writers)),
        lambda line: any(each.holds(line) for each in writers),
        formats=formats,
        fixes=any(each.evidence.fixes for each in writers),
    )
    # A program that we do not know may have computed the lines, unless its own are found too.
    is_unsure = not own.added and any(each.evidence.runs_unknown_program for each in writers)
    if own.text == change.diff or is_unsure:
        return False
    change.diff = own.text or None
    if not change.moved_from:
        change.op = "modified"
        change.lines_added, change.lines_removed = own.added, own.removed
        change.lines_delta = own.added - own.removed
    return True


def _was_typed(change: FileChange, commands: list[_Command], mark: str = "+") -> bool:
    """Tell whether a change adds lines, or with "-" removes some, that are all in the commands."""
    lines = {line[1:] for line in (change.diff or "").split("\n") if line[:1] == mark}
    return bool(lines) and all(any(each.holds(line) for each in commands) for line in lines)


def _limit_text(seen: Seen, by_run: dict[Run, _Command]) -> None:
    """Give fingerprints to a change whose text is tool output. The policy then drops its diff."""
    change, diff = seen.change, seen.change.diff
    if not diff:
        return
    commands = [by_run[run] for run in seen.runs]
    # Git does not have the file under its new name, so a program's output in it is not kept.
    is_new = bool(change.moved_from) and not _literal_writers(seen, by_run)
    # As after `cp .env backup`.
    if len(diff) > _MAX_DIFF_CHARS or any(each.names_secret_file for each in commands):
        change.diff = None
    elif seen.is_tracked and not is_new and HASHED not in diff:
        pass
    elif _was_typed(change, commands):
        change.diff = diff if _was_typed(change, commands, "-") else without_removed_lines(diff)
    elif diff.count("\n") > _MAX_FINGERPRINTS:
        change.diff = None
    else:
        change.fingerprints = fingerprints_of(diff, hash_of)
        change.diff = None if HASHED in diff or not change.fingerprints else diff


def without_removed_lines(diff: str) -> str:
    """What a here-document replaced may have been anyone's text."""
    added = "\n".join(line for line in diff.split("\n") if line[:1] != "-")
    if diff.startswith("@@ -") and "\n@@\n" not in diff:
        return diff_of_patch(added).text
    return re.sub(r"(?m)^@@.*\n(?=@@)|\n@@.*\Z", "", added)


def _to_sum_up(
    credited: list[Seen], commands: dict[Run, _Command], installed: set[str]
) -> dict[str, str]:
    """Return the files that get no record of their own, each with the folder that stands for it."""
    if len(credited) <= _MAX_OUTPUT_FILES:
        return {}

    def is_agents_own(each: Seen) -> bool:
        # An environment's link to `python` is a word of the command only by chance.
        is_installed = _folder_among(each.change.file, installed)
        return not is_installed and _was_typed(each.change, [commands[run] for run in each.runs])

    paths = [
        each.change.file
        for each in credited
        if (not each.is_tracked or _is_dependency(each.change.file)) and not is_agents_own(each)
    ]
    folders = {path: _folder_among(path, installed) or output_folder(path) for path in paths}
    summed = {path: folder for path, folder in folders.items() if folder}
    if len(summed) <= _MAX_OUTPUT_FILES:
        summed = {}
    by_top: dict[str, list[str]] = {}
    for path in paths:
        if path not in summed:
            by_top.setdefault(path[: path.find("/") + 1], []).append(path)
    for group in sorted(by_top.values(), key=len, reverse=True):
        if len(paths) - len(summed) > _MAX_UNTRACKED_FILES:
            folder = posixpath.commonpath([posixpath.dirname(path) for path in group])
            summed.update(dict.fromkeys(group, f"{folder or '.'}/"))
    return summed


def _is_dependency(path: str) -> bool:
    """Some projects commit these, and an install or a build then rewrites them by the hundred."""
    return bool(installed_folder(path)) or path.startswith(("vendor/", "dist/"))


def _folder_among(path: str, folders: set[str]) -> str | None:
    starts = (path[: slash.end()] for slash in re.finditer("/", path))
    return next((start for start in starts if start in folders), None)
