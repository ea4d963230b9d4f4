"""What a command line tells the agents that it starts: their prompts, folders and sessions."""

from __future__ import annotations

import re
from itertools import groupby
from typing import NamedTuple

from agentlog_writer.privacy.launches import SESSION_ID, launched_agent, names_agent, split_options
from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps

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
    launches, steps = [], shell_steps(command) if names_agent(command) else []
    folders: list[str] = []
    for index, step in enumerate(steps):
        if step.program in ("cd", "pushd"):
            folders.append(step.arguments[-1] if step.arguments else UNKNOWN)
        elif agent := launched_agent(step):
            # `xargs -I {}` and `find -exec` fill in the braces.
            words = [word.replace("{}", UNKNOWN) for word in split_options(step)]
            own = [value for option, value in zip(words, words[1:]) if option in _FOLDER_OPTIONS]
            texts = _texts(words, step, steps[index - 1] if index else step)
            forks = any(flag in words for flag in _FORKS)
            named = [] if forks else [word for word in words if re.fullmatch(SESSION_ID, word)]
            launches.append(Launch(agent, texts, folders + own, named, step.in_background))
    return launches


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
