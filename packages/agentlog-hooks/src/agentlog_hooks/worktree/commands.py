"""What a command line asks of git.

Unlike `shell_steps`, this finds git anywhere in the line, as in a quoted script: a checkout that
was missed would be credited to the agent.
"""

from __future__ import annotations

import re

_GIT_STEP = re.compile(
    r"(?<![\w.-])git(?:\.exe)?"
    r"""(?:\s+(?:-[cC]\s+(?:"[^"]*"|'[^']*'|\S+)|--?\w[\w-]*(?:=\S+)?))*"""
    r"\s+(\w[\w-]*)([^;&|\n)`]*)"
)
_GH_CHECKOUT = re.compile(r"\bgh\s+pr\s+checkout\b")
_BRINGERS = frozenset(
    "am bisect checkout cherry-pick merge pull rebase reset restore revert stash switch".split()  # noqa: SIM905
)
_NEW_BRANCH = frozenset({"-b", "-B", "-c", "-C", "--create"})
_STASH_QUERIES = frozenset({"list", "show", "drop", "clear"})
_WITHOUT_COMMIT = frozenset({"--squash", "--no-commit", "-n"})
_IDLE_STEP = re.compile(r"\s*(?:(?:git|gh|cd|true)\b[^>]*(?:2>&?\S*\s*)?)?")


def brings_content(command: str) -> bool:
    """Tell whether a command line has git write files, as a checkout, pull or stash does."""
    return bool(_bringing_steps(command) or _GH_CHECKOUT.search(command))


def may_copy_files(command: str) -> bool:
    """Tell whether it may have git write files with no trace in the reflog or the stashes."""
    checks_out = any(name == "checkout" for name, _ in _bringing_steps(command))
    return checks_out or copies_files(command)


def copies_files(command: str) -> bool:
    """Tell whether it surely does. A checkout of one name may be that of a branch."""
    return any(
        name == "restore"
        or (name == "checkout" and len(words) > 1 and words[0] not in _NEW_BRANCH)
        or not _WITHOUT_COMMIT.isdisjoint(words)
        for name, words in _bringing_steps(command)
    )


def applies_stash(command: str) -> bool:
    """Tell whether it applies a stash and keeps it, which leaves the list of stashes as it was."""
    return any(name == "stash" and "apply" in words for name, words in _bringing_steps(command))


def is_only_git(command: str) -> bool:
    """Tell whether a command line runs nothing but git."""
    return all(map(_IDLE_STEP.fullmatch, re.split(r"&&|[;|\n]", command)))


def _bringing_steps(command: str) -> list[tuple[str, list[str]]]:
    steps = (
        (name, [word for word in rest.split() if word not in ("-q", "--quiet") and ">" not in word])
        for name, rest in _GIT_STEP.findall(command)
    )
    return [(name, words) for name, words in steps if name in _BRINGERS and _writes(name, words)]


def _writes(name: str, words: list[str]) -> bool:
    if name in ("checkout", "switch"):
        return not (len(words) == 2 and words[0] in _NEW_BRANCH)
    if name == "stash":
        return _STASH_QUERIES.isdisjoint(words[:1])
    if name == "reset":
        return not {"--hard", "--keep", "--merge"}.isdisjoint(words)
    if name == "restore":
        return "--staged" not in words or "--worktree" in words
    return True
