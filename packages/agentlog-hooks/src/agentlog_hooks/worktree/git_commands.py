"""What a command line asks of git.

This searches the text for git, and so also finds it in code that is no shell script, such as
`os.system("git pull")`: a checkout that was missed would be credited to the agent.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentlog_hooks.worktree.scripts import redirected_files
from agentlog_writer.privacy.shell_steps import shell_steps

_GIT_COMMAND = re.compile(
    r"(?<![\w.-])git(?:\.exe)?"
    r"""(?:\s+(?:-[cC]\s+(?:"[^"]*"|'[^']*'|\S+)|--?\w[\w-]*(?:=\S+)?))*"""
    r"\s+(\w[\w-]*)([^;&|\n)`]*)"
)
_GH_CHECKOUT = re.compile(r"\bgh\s+pr\s+checkout\b")
_ALWAYS_WRITE = ("am", "bisect", "cherry-pick", "merge", "pull", "rebase", "revert")
_NEW_BRANCH = frozenset({"-b", "-B", "-c", "-C", "--create"})
_STASH_QUERIES = frozenset({"list", "show", "drop", "clear"})
_WITHOUT_COMMIT = frozenset({"--squash", "--no-commit", "-n"})


class GitCommands:
    """What some command lines, taken together, ask of git."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        steps = [step for line in lines for step in _writing_subcommands(line)]
        # As a checkout, pull or stash does.
        self.writes_files = bool(steps) or any(map(_GH_CHECKOUT.search, lines))
        # Git writes files with no trace in the reflog or the stashes.
        self.copies_files = any(_copies_files(*step) for step in steps)
        # A checkout of one name may be that of a file or of a branch.
        self.may_copy_files = self.copies_files or any(name == "checkout" for name, _ in steps)
        # Unlike `pop`, this leaves the list of stashes as it was.
        self.applies_stash = any(name == "stash" and "apply" in words for name, words in steps)

    @property
    def are_all_that_ran(self) -> bool:
        programs = {step.program for line in self._lines for step in shell_steps(line)}
        return programs <= {"git", "gh", "cd", "true"} and not any(
            map(redirected_files, self._lines)
        )


def _copies_files(name: str, words: list[str]) -> bool:
    names_files = name == "checkout" and len(words) > 1 and words[0] not in _NEW_BRANCH
    return names_files or name == "restore" or not _WITHOUT_COMMIT.isdisjoint(words)


def _writing_subcommands(command: str) -> Iterator[tuple[str, list[str]]]:
    for name, rest in _GIT_COMMAND.findall(command):
        words = [word for word in rest.split() if word not in ("-q", "--quiet") and ">" not in word]
        if _writes(name, words):
            yield name, words


def _writes(name: str, words: list[str]) -> bool:
    if name in ("checkout", "switch"):
        return not (len(words) == 2 and words[0] in _NEW_BRANCH)
    if name == "stash":
        return _STASH_QUERIES.isdisjoint(words[:1])
    if name == "reset":
        return not {"--hard", "--keep", "--merge"}.isdisjoint(words)
    if name == "restore":
        return "--staged" not in words or "--worktree" in words
    return name in _ALWAYS_WRITE
