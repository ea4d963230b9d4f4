"""Command lines that change no file, so that whatever changed while one ran is another's work."""

from __future__ import annotations

import re

from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps, simple_commands

_PROGRAMS = """: [ [[ ack ag basename bat cat cd cmp column comm cut date df diff dirname done du
    echo egrep exit export false fgrep fi file for grep head hexdump id jq ls md5sum nl od printenv
    printf ps pwd read readlink realpath rg seq set sha256sum shasum sleep stat strings tac tail tr
    true type uname wc which whoami Get-ChildItem Get-Content Select-String Start-Sleep"""
_ALWAYS = frozenset(_PROGRAMS.split())
_GIT_VERBS = """add blame branch cat-file check-ignore describe diff fetch grep log ls-files
    ls-remote ls-tree merge-base reflog remote rev-list rev-parse shortlog show status tag"""
_GIT = re.compile(
    rf"(?:-[cC] \S+ |--[\w-]+ )*(?:{'|'.join(_GIT_VERBS.split())}|(?:stash|worktree) (?:list|show))"
    r"(?: (?!--output)\S*)*"
)
# These are harmless with some arguments only. A project's own script may be called `test`.
_WITH_ARGUMENTS = {
    "git": _GIT,
    "gh": re.compile(r"(?:pr|issue|run) (?:checks|diff|list|status|view|watch)\b.*"),
    "find": re.compile(r"(?!.*-(?:delete|exec|ok|fprint|fls)).*"),
    "sed": re.compile(r"-n (?:[\d,$]+p;?)+(?: [^-\s]\S*)*"),
    "test": re.compile(r"(?:! )?-[a-z] \S+"),
    "uniq": re.compile(r"(?:-\w+ ?)*"),
    **dict.fromkeys(("sort", "tree"), re.compile(r"(?!(?:.* )?--?\w*o).*")),
}


def changes_nothing(command: str) -> bool:
    """Tell whether a command line surely leaves the files of the working tree as they are.

    >>> changes_nothing("git status && ls src | head"), changes_nothing("ls > files.txt")
    (True, False)
    """
    steps = shell_steps(command)
    if not (steps and all(map(is_harmless, steps))):
        return False
    # Steps do not show `> $file`, the redirection of a group, or backticks within quotes.
    commands = simple_commands(command)
    return not any(each.outputs or (each.scripts and "`" in command) for each in commands)


def is_harmless(step: Step) -> bool:
    if step.writes_file:
        return False
    if allowed := _WITH_ARGUMENTS.get(step.program):
        words = (re.sub(rf"[\s{UNKNOWN}]", "_", word) for word in step.arguments)
        return bool(allowed.fullmatch(" ".join(words)))
    return step.program in _ALWAYS
