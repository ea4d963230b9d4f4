"""The files and folders that a record shows a session to be working with."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from agentlog_format import FileChange, HarnessMsg, Record, ToolCall, UserMsg
from agentlog_writer.home.paths import absolute, is_local
from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps

# Longer than any real path.
_MAX_PATH_CHARS = 1024
# These bound the disk reads that one command costs.
_MAX_FOLDERS = 8
_MAX_MATCHES = 1000
_WORD = re.compile(r"""[^\s"'`<>|;&()\[\]{}=,@*\0]+""")
_HOME_VARIABLE = re.compile(r"\$HOME\b|\$\{HOME\}|\$env:USERPROFILE\b|%USERPROFILE%")
_PWD_VARIABLE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")
_CHANGES_FOLDER = ("cd", "pushd", "set-location")
_FOLDER_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory")
_IS_PATH_ARGUMENT = re.compile(r"(?i)path|file|dir|folder|cwd|root|source|destination").search
# A file name as grep and compilers print it, before a line of the file.
_QUOTED_FILE = re.compile(r"^((?:[A-Za-z]:)?[^\s:]{1,1024}):", re.MULTILINE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:\w+ File|Move to): (.+)", re.MULTILINE)


class UsedPaths(NamedTuple):
    """Absolute paths, as `paths.absolute` spells them."""

    # The files that were read or changed, and the folders in which commands ran.
    certain: set[str]
    # Words that may be paths, resolved as if they were. Most name no real file.
    named: set[str]


def used_paths(record: Record, cwd: str) -> UsedPaths:
    """Return the paths in a call, a change or a prompt, given the agent's working folder."""
    used = UsedPaths(set(), set())
    if isinstance(record, FileChange):
        used.certain.update(absolute(p, cwd) for p in (record.file, record.moved_from) if p)
    elif isinstance(record, ToolCall):
        _add_call(used, record, cwd)
    elif isinstance(record, UserMsg):
        used.named.update(absolute(word, cwd) for word in _words_with_slash(record.content))
    elif isinstance(record, HarnessMsg) and record.kind == "command":
        _add_command(used, record.content.removeprefix("!"), cwd)
    return used


def call_folder(call: ToolCall, cwd: str) -> str:
    """Return the folder in which a call begins."""
    given = (value for name in _FOLDER_ARGUMENTS if (value := (call.input or {}).get(name)))
    return absolute(folder if isinstance(folder := next(given, "."), str) else ".", cwd)


def steps_with_folders(command: str, cwd: str) -> Iterator[tuple[Step, str]]:
    """Yield each step of a command line, and the folder in which it runs.

    The folder holds `UNKNOWN` if it comes from a variable.
    """
    for step in shell_steps(_with_known_variables(command)):
        if step.program.lower() in _CHANGES_FOLDER and step.arguments:
            cwd = absolute(step.arguments[-1], cwd)[:_MAX_PATH_CHARS]
        has_own_folder = step.arguments[:1] == ["-C"] and len(step.arguments) > 1
        yield step, absolute(step.arguments[1], cwd) if has_own_folder else cwd


def _add_call(used: UsedPaths, call: ToolCall, cwd: str) -> None:
    folder = call_folder(call, cwd)
    used.certain.add(absolute(call.file, cwd) if call.file else folder)
    words: list[str] = []
    folders = {folder}
    for name, value in (call.input or {}).items():
        for text in value if isinstance(value, list) else [value]:
            if not isinstance(text, str) or name in _FOLDER_ARGUMENTS:
                continue
            if call.family == "edit":
                # The text that is written may mention any path.
                words += _PATCHED_FILE.findall(text)
            elif name == "command":
                folders |= _add_command(used, text, folder)
            elif call.family == "subagent" or (name == "pattern" and call.family == "search"):
                words += _words_with_slash(text)
            if _IS_PATH_ARGUMENT(name) and len(text) < _MAX_PATH_CHARS and "\n" not in text:
                words.append(text)
    if call.family in ("search", "shell") and call.result:
        quoted = filter(_has_slash, set(_QUOTED_FILE.findall(call.result)))
        used.named.update(_resolved(quoted, folder, folders))
    used.named.update(absolute(word, folder) for word in set(words))


def _add_command(used: UsedPaths, command: str, cwd: str) -> set[str]:
    """Add a command line's paths, and return the folders in which its steps run."""
    folders = set()
    for step, folder in steps_with_folders(command, cwd):
        folders.add(folder.partition(UNKNOWN)[0] or cwd)
        if step.program.lower() not in (*_CHANGES_FOLDER, "echo", "printf"):
            for word in step.arguments:
                if 0 < len(word := word.partition(UNKNOWN)[0]) < _MAX_PATH_CHARS:
                    used.named.update(_expanded(absolute(word, folder)))
    used.certain.update(folders)
    # Also the targets of redirections, and paths inside a script's text.
    used.named.update(_resolved(_words_with_slash(_with_known_variables(command)), cwd, folders))
    return folders


def _resolved(words: Iterable[str], cwd: str, folders: set[str]) -> Iterator[str]:
    """Yield the paths of words that may be relative to any folder of a command line.

    In `cd site && cat api/users.py`, that is site/api if it exists, and not the api beside site.
    """
    others = sorted(filter(is_local, folders - {cwd}))[:_MAX_FOLDERS]
    for word in words:
        first = word.removeprefix("./").partition("/")[0]
        paths = [absolute(word, other) for other in others if os.path.lexists(f"{other}/{first}")]
        yield from paths
        # A `cd` in a subshell does not outlast it, so the word may still be relative to `cwd`.
        own = absolute(word, cwd)
        if not paths or (os.path.lexists(own) and not any(map(os.path.lexists, paths))):
            yield own


def _expanded(path: str) -> list[str]:
    """Return the files that a pattern such as `*/setup.py` finds in several folders."""
    folder = path.rpartition("/")[0]
    # With more wildcards, the search could cover the whole disk.
    if is_local(path) and sum("*" in name for name in folder.split("/")) == 1:
        return [path, *map(absolute, islice(glob.iglob(path), _MAX_MATCHES))]
    return [path]


def _with_known_variables(command: str) -> str:
    return _PWD_VARIABLE.sub(".", _HOME_VARIABLE.sub("~", command))


def _words_with_slash(text: str) -> set[str]:
    words = (word.removeprefix("file://") for word in _WORD.findall(text) if _has_slash(word))
    # A sentence's punctuation may follow a path.
    return {
        word if word.endswith("..") else word.rstrip(".:!?")
        for word in words
        if "://" not in word and len(word) < _MAX_PATH_CHARS
    }


def _has_slash(word: str) -> bool:
    return "/" in word or "\\" in word
