"""Whether a candidate is credited to its command, and what is logged of it.

Each becomes one of:

- a `file_change` with its diff, if git tracks the file or the command itself holds the new lines;
- a `file_change` with fingerprints, if its text is the command's output;
- a share of one `changes-summary` event, if it is one of the many files of an install or a build;
- a name in a `changes-unknown` event, if nothing shows that the command made all of it.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from agentlog_format import FileChange
from agentlog_format.fingerprints import fingerprints_of
from agentlog_hooks.adapting.diffs import diff_of_patch
from agentlog_hooks.worktree._hashed_lines import HASHED, hash_of
from agentlog_hooks.worktree._words import WORD, has_no_new_word, is_reformatted, words_of
from agentlog_hooks.worktree.evidence import CommandEvidence
from agentlog_hooks.worktree.file_kinds import installed_folder, is_prose, output_folder
from agentlog_hooks.worktree.observations import CandidateChange, ToolRun
from agentlog_hooks.worktree.scripts import Scripts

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
_IMPORT = re.compile(r"""\+\s*(?:(?:import|from|use|using|#include)\b|(?:\w+ )?"[\w./-]+"$)""")


class Judgement(NamedTuple):
    credited: list[CandidateChange]
    unexplained: list[CandidateChange]
    # The data of a `changes-summary` event, if there is to be one.
    summary: dict[str, Any] | None


def judge(candidates: Sequence[CandidateChange], scripts: Scripts) -> Judgement:
    """Decide on one observation's candidates, whose paths start at the top of the working tree.

    They are edited in place.
    """
    evidence_of = cache(lambda run: CommandEvidence(run, scripts))
    # An environment's scripts lie beside its packages.
    installed = {folder for each in candidates if (folder := installed_folder(each.file))}
    created_in_bulk = _created_in_bulk(candidates)
    credited, unexplained = [], []
    for change in candidates:
        commands = [*map(evidence_of, change.runs)]
        suspects = [*map(evidence_of, change.suspects)]
        if _folder_among(change.file, installed):
            credited.append(change)
        elif not (change.is_credited or _is_explained(change, commands, suspects, created_in_bulk)):
            unexplained.append(change)
        elif _drop_hand_edits(change, commands):
            unexplained.append(change)
            credited += [change] if change.diff or change.moved_from else []
        else:
            credited.append(change)
    summed = _to_sum_up(credited, evidence_of, installed)
    kept = [change for change in credited if change.file not in summed]
    for change in kept:
        _limit_text(change, [*map(evidence_of, change.runs)])
    folders = [name for name, _ in Counter(summed.values()).most_common(MAX_LISTED)]
    counts = Counter(str(change.op) for change in credited if change.file in summed)
    return Judgement(kept, unexplained, {"folders": folders, **counts} if summed else None)


def names_for_event(paths: Sequence[str]) -> list[str]:
    """Return paths for an event. Of many, those of an install or a build become their folder."""
    if len(paths) <= MAX_LISTED:
        return list(paths)
    return list(dict.fromkeys(output_folder(path) or path for path in paths))


def _created_in_bulk(candidates: Sequence[CandidateChange]) -> set[str]:
    """Return the new files of each top folder that gained more than a person saves at a time."""
    created = (each.file for each in candidates if each.op == "created")
    paths = (p for p in created if not ((is_prose(p) and "/" not in p) or output_folder(p)))
    return {p for group in _by_top_folder(paths) if len(group) > _MAX_SAVED_FILES for p in group}


def _by_top_folder(paths: Iterable[str]) -> Iterable[list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(path[: path.find("/") + 1], []).append(path)
    return groups.values()


def _is_explained(
    change: CandidateChange,
    commands: list[CommandEvidence],
    suspects: list[CommandEvidence],
    created_in_bulk: set[str],
) -> bool:
    if any(each.checks_out_files for each in commands):
        # Even a file that another step names may hold what was checked out.
        return _was_typed(change, commands)
    if change.running and any(each.is_short for each in suspects):
        return True
    if any(each.explains(change, is_tracked=change.is_tracked) for each in suspects):
        return True
    if change.file in created_in_bulk and any(each.may_create_files for each in suspects):
        return True
    are_short = all(each.is_short for each in suspects)
    return are_short and any(each.runs_unknown_program for each in suspects)


def _literal_writers(
    change: CandidateChange, commands: list[CommandEvidence]
) -> list[CommandEvidence]:
    """Return the commands that may have written a file, if they write only their own words."""
    writers = [
        each
        for each in commands
        if each.is_short
        or each.writes_only_its_words(change)
        or each.explains(change, is_tracked=change.is_tracked)
    ]
    return writers if all(each.writes_only_its_words(change) for each in writers) else []


def _drop_hand_edits(change: CandidateChange, commands: list[CommandEvidence]) -> bool:
    """Take the lines that no command can have written out of a change. Tell if there were any.

    Some commands can write only words that they contain or that the file had: `sed`, `echo`, a
    formatter. If a person adds `rate = 0.19` and the agent then runs `sed -i s/get/load/`, the two
    snapshots around both show:

        -getUser()
        +loadUser()      "load" is in the command, and "User" was in the removed line
        +rate = 0.19     "rate" is in neither, so someone else wrote this line
    """
    if not (change.diff and (writers := _literal_writers(change, commands))):
        return False
    kept = _lines_written_by(writers, change.diff)
    added, removed = (sum(line[:1] == mark for line in kept) for mark in "+-")
    # A program that we do not know may have computed the lines, unless its own are found too.
    is_unsure = not added and any(each.runs_unknown_program for each in writers)
    if is_unsure or kept == change.diff.split("\n"):
        return False
    change.diff = "\n".join(kept) or None
    if not change.moved_from:
        change.op = "modified"
        change.lines_added, change.lines_removed = added, removed
        change.lines_delta = added - removed
    return True


def _lines_written_by(writers: list[CommandEvidence], diff: str) -> list[str]:
    """A formatter may also add imports, and a fixer may rewrite an existing line in any way."""
    formats, fixes = any(each.formats for each in writers), any(each.fixes for each in writers)
    if formats and is_reformatted(diff):
        return diff.split("\n")
    typed = writers[0].words if len(writers) == 1 else set().union(*(w.words for w in writers))
    hunks = [hunk.split("\n") for hunk in re.split(r"\n(?=@@)", diff)]
    removed = words_of(line for hunk in hunks for line in hunk if line[:1] == "-")
    kept: list[str] = []
    for hunk in hunks:
        old = "\n".join(line for line in hunk if line[:1] == "-")
        new = [line for line in hunk if line[:1] == "+" and not (formats and _IMPORT.match(line))]
        # Without the old text there is nothing to compare with.
        is_unknown = HASHED in old
        if is_unknown or (fixes and old) or has_no_new_word(new, old, typed, removed):
            kept += hunk
            continue
        lines = (line for line in new if WORD.search(line))
        if held := [line for line in lines if any(each.holds(line[1:]) for each in writers)]:
            kept += ["@@", *held]
    return kept


def _was_typed(change: FileChange, commands: list[CommandEvidence], mark: str = "+") -> bool:
    """Tell whether a change adds lines, or with "-" removes some, that are all in the commands."""
    lines = {line[1:] for line in (change.diff or "").split("\n") if line[:1] == mark}
    return bool(lines) and all(any(each.holds(line) for each in commands) for line in lines)


def _limit_text(change: CandidateChange, commands: list[CommandEvidence]) -> None:
    """Give fingerprints to a change whose text is tool output. The policy then drops its diff."""
    if not (diff := change.diff):
        return
    # Git does not have the file under its new name, so a program's output in it is not kept.
    is_new = bool(change.moved_from) and not _literal_writers(change, commands)
    # As after `cp .env backup`.
    if len(diff) > _MAX_DIFF_CHARS or any(each.names_secret_file for each in commands):
        change.diff = None
    elif change.is_tracked and not is_new and HASHED not in diff:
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
    credited: list[CandidateChange],
    evidence_of: Callable[[ToolRun], CommandEvidence],
    installed: set[str],
) -> dict[str, str]:
    """Return the files that get no record of their own, each with the folder that stands for it."""
    if len(credited) <= _MAX_OUTPUT_FILES:
        return {}

    def is_typed_by_agent(each: CandidateChange) -> bool:
        # An environment's link to `python` is a word of the command only by chance.
        is_installed = _folder_among(each.file, installed)
        return not is_installed and _was_typed(each, [*map(evidence_of, each.runs)])

    paths = [
        each.file
        for each in credited
        if (not each.is_tracked or _is_dependency(each.file)) and not is_typed_by_agent(each)
    ]
    folders = {path: _folder_among(path, installed) or output_folder(path) for path in paths}
    summed = {path: folder for path, folder in folders.items() if folder}
    if len(summed) <= _MAX_OUTPUT_FILES:
        summed = {}
    groups = _by_top_folder(path for path in paths if path not in summed)
    for group in sorted(groups, key=len, reverse=True):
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
