"""The steps of a command line that run a coding agent without its terminal interface."""

from __future__ import annotations

import re
from itertools import groupby
from typing import NamedTuple

from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps


class _Client(NamedTuple):
    agent: str
    # Its command, and its name under `npx`.
    programs: tuple[str, ...]
    # The flags and subcommands that make it answer one prompt and exit.
    headless: tuple[str, ...]


_CLIENTS = (
    _Client("claude", ("claude", "claude-code"), ("-p", "--print")),
    _Client("codex", ("codex",), ("exec", "e", "review")),
    _Client("opencode", ("opencode", "opencode-ai"), ("run",)),
    _Client("gemini", ("gemini", "gemini-cli"), ("-p", "--prompt")),
    _Client("copilot", ("copilot",), ("-p", "--prompt")),
)
AGENT_IDS = tuple(client.agent for client in _CLIENTS)
SESSION_ID = r"(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_[0-9A-Za-z]{20,40})"
_BY_PROGRAM = {program: client for client in _CLIENTS for program in client.programs}
_FOLDER_OPTIONS = ("-C", "--cd", "--dir")
_FORKS = ("--fork-session", "--fork", "fork")


class Launch(NamedTuple):
    """One start of an agent. Its texts and folders may hold `UNKNOWN`."""

    agent: str
    # Its arguments and its input: the prompt is among them.
    texts: list[str]
    # The changes of folder that lead to it, in order.
    folders: list[str]
    # The sessions that it is told to resume or to create.
    named: list[str]
    in_background: bool


def find_launches(command: str) -> list[Launch]:
    """Return the agents that a command line starts."""
    if not any(agent in command for agent in AGENT_IDS):
        return []
    launches, steps = [], shell_steps(command)
    folders: list[str] = []
    for index, step in enumerate(steps):
        client = _BY_PROGRAM.get(step.program)
        if step.program in ("cd", "pushd"):
            folders.append(step.arguments[-1] if step.arguments else UNKNOWN)
        elif client:
            words = [part for word in step.arguments for part in _option_and_value(word)]
            is_headless = step.stdin is not None or any(flag in words for flag in client.headless)
            if is_headless and not {"--help", "-h", "--version", "login", "mcp"} & set(words):
                own = [b for a, b in zip(words, words[1:]) if a in _FOLDER_OPTIONS]
                texts = _texts(words, step, steps[index - 1] if index else step)
                forks = any(flag in words for flag in _FORKS)
                named = [] if forks else [word for word in words if re.fullmatch(SESSION_ID, word)]
                launches.append(
                    Launch(client.agent, texts, folders + own, named, step.in_background)
                )
    return launches


def _option_and_value(word: str) -> list[str]:
    # `xargs -I {}` and `find -exec` fill in the braces.
    word = word.replace("{}", UNKNOWN)
    return word.split("=", 1) if word.startswith("--") else [word]


def _texts(words: list[str], step: Step, before: Step) -> list[str]:
    """Return all that may be the prompt. `before` feeds the step a pipe or a `$(...)`."""
    texts = [*words, step.stdin, before.stdin]
    if step.is_piped_to and before.program in ("echo", "printf"):
        texts += before.arguments
    # OpenCode joins loose words. The first of a run may be its subcommand, or an option's value.
    for _, group in groupby(words, lambda word: word.startswith("-")):
        if len(run := list(group)) > 2:
            texts += " ".join(run), " ".join(run[1:])
    return [text for text in texts if text]
