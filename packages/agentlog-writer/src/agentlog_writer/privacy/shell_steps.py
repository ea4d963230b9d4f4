"""The programs that a shell command line runs, read without running anything."""

from __future__ import annotations

import re
from typing import NamedTuple

from agentlog_writer.privacy.shell_syntax import (
    EXPANSION,
    MAX_NESTING,
    UNKNOWN,
    SimpleCommand,
    simple_commands,
)

__all__ = ["UNKNOWN", "Step", "names_file", "shell_steps", "unwrap"]

# What a wrapper takes before the program: `NAME=value`, an option, or a duration such as `30s`.
_IS_WRAPPER_ARGUMENT = re.compile(r"\w+=|-|\d[\d.]*[smhd]?$").match
_SUFFIX = re.compile(r"(?:\.(?:exe|cmd|bat)|(?<=.)@[\w.^~-]+)$")
_SHELLS = ("bash", "sh", "zsh", "dash", "pwsh", "powershell")
# Programs and keywords that run the rest of their words, and their options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "do", "time", "exec"), ""),
    **dict.fromkeys(("nohup", "setsid", "nice", "stdbuf", "bunx", "pnpx"), ""),
    "sudo": "-u -g",
    "env": "-u -C",
    "timeout": "-s -k",
    "xargs": "-I -d",
    "npx": "-p --package",
    "uvx": "--with --from --python -p",
    "uv run": "--with --python -p --project --directory --package --extra --group",
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "pipx run", "coverage run"), ""),
    **dict.fromkeys(("npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "bundle exec"), ""),
    **dict.fromkeys(("python -m", "python3 -m", "py -m"), ""),
}


class Step(NamedTuple):
    """One program and its arguments, unquoted and without wrappers such as `sudo` or `uv run`."""

    program: str
    arguments: list[str]
    # What it reads: None for nothing, UNKNOWN for a pipe or a file, else a here-document's text.
    stdin: str | None = None
    is_piped_to: bool = False
    writes_file: bool = False
    in_background: bool = False


def shell_steps(command: str, depth: int = 0) -> list[Step]:
    """Return the steps of a command line, those of `$(...)` and `sh -c` included.

    >>> [step.program for step in shell_steps("cd api && uv run pytest -q 2>&1 | tail")]
    ['cd', 'pytest', 'tail']
    """
    steps = []
    for each in simple_commands(command):
        program, arguments = unwrap(each.words)
        if program in _SHELLS and len(arguments) > 1 and depth < MAX_NESTING:
            flag = arguments[-2].lower()
            if flag == "-command" or (flag.startswith("-") and flag.endswith("c")):
                inner = shell_steps(arguments[-1], depth + 1)
                steps += [
                    s._replace(in_background=True) if each.in_background else s for s in inner
                ]
                continue
        if program:
            flags = each.is_piped_to, each.writes_file, each.in_background
            steps.append(Step(program, arguments, _stdin(each), *flags))
    return steps


def names_file(command: str, path: str) -> bool:
    """Tell whether a file's name stands anywhere in a command line, as a whole word."""
    name = re.escape(path.rpartition("/")[2])
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))


def _stdin(command: SimpleCommand) -> str | None:
    if command.text is not None:
        return re.sub(EXPANSION, UNKNOWN, command.text)
    return UNKNOWN if command.is_piped_to or command.reads_file else None


def unwrap(words: list[str]) -> tuple[str, list[str]]:
    """Return the program that a command's words run, and its arguments."""
    options_with_value: list[str] = []
    index = 0
    while index < len(words):
        word = words[index]
        index += 1
        if _IS_WRAPPER_ARGUMENT(word):
            index += word in options_with_value
            continue
        name = _SUFFIX.sub("", word.replace("\\", "/").rpartition("/")[2])
        if name.startswith("python3."):
            name = "python3"
        if index < len(words) and (pair := f"{name} {words[index]}") in _WRAPPERS:
            name, index = pair, index + 1
        if name not in _WRAPPERS:
            return name, words[index:]
        options_with_value = _WRAPPERS[name].split()
    return "", []
