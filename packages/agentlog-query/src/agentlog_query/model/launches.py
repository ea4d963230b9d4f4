"""Calls that start another agent, and what they tell it: its prompt, folder and session.

Their rows let a session find its caller when it is indexed.
"""

from __future__ import annotations

import json
import posixpath
import re
from itertools import groupby
from typing import Any, NamedTuple

from agentlog_query.model.prompt_patterns import PromptPattern, prompt_pattern
from agentlog_query.model.rows import CallRow, LaunchRow, SessionRow
from agentlog_query.model.texts import call_input, shell_command
from agentlog_writer.privacy.launches import (
    AGENT_IDS,
    SESSION_ID,
    launched_agent,
    names_agent,
    split_options,
)
from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps

# How far two programs' times for one moment may differ.
SLACK_MS = 1000
# How long after its start a call may begin a session that it does not name.
LONGEST_LAUNCH_MS = 60 * 60 * 1000

_WORKDIR_KEYS = ("workdir", "dir_path", "directory", "cwd")
_FOLDER_OPTIONS = ("-C", "--cd", "--dir")
_FORKS = ("--fork-session", "--fork", "fork")


class Launch(NamedTuple):
    """One start of an agent. Its folders may hold `UNKNOWN`."""

    agent: str
    prompt: PromptPattern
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
            prompt = prompt_pattern(_texts(words, step, steps[index - 1] if index else step))
            forks = any(flag in words for flag in _FORKS)
            named = [] if forks else [word for word in words if re.fullmatch(SESSION_ID, word)]
            launches.append(Launch(agent, prompt, folders + own, named, step.in_background))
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


class LaunchCall:
    """A call that starts other agents, and what it tells about their sessions."""

    def __init__(self, session: SessionRow, call: CallRow) -> None:
        self.id, self.session, self.started_at = call.id, session, call.started_at
        self.ended_at = max(call.ended_at or call.started_at, call.started_at)
        given, is_shell = call_input(call), call.family == "shell"
        launches = find_launches(str(given.get("command"))) if is_shell else _tool_launches(given)
        has_no_exit_code = is_shell and call.status == "completed" and call.exit_code is None
        in_background = any(launch.in_background for launch in launches)
        # The latest time at which its agents can have started.
        self.until = self.ended_at
        if call.status == "pending" or has_no_exit_code or in_background:
            self.until = max(self.ended_at, self.started_at + LONGEST_LAUNCH_MS)
        self.launches = launches
        self._workdir = [given[key] for key in _WORKDIR_KEYS if isinstance(given.get(key), str)]
        # The full ids of the sessions that its command or its output names.
        self.named = {
            name if ":" in name else f"{launch.agent}:{name}"
            for launch in launches
            for name in (*launch.named, *json.loads(call.reported_sessions or "[]"))
        }

    def folder_of(self, launch: Launch) -> str | None:
        """Return where one of its agents starts, or None if only the shell knew that."""
        start, changes = self.session.project_dir, self._workdir + launch.folders
        if start is None or any(UNKNOWN in path or path[:1] in "~-" for path in changes):
            return None
        return normalised_folder(posixpath.join(*map(normalised_folder, (start, *changes))))


def launch_rows(session: SessionRow, call: CallRow) -> list[LaunchRow]:
    """If a call starts an agent, return a row for it, and one for each session that it names."""
    is_shell = call.family == "shell"
    is_launch = find_launches(shell_command(call)) if is_shell else call.family == "dispatch"
    if not is_launch or call.logged_cause == "rejected":
        return []
    found = LaunchCall(session, call)
    return [
        LaunchRow(session.id, call.id, found.started_at, found.until, named)
        for named in (None, *sorted(found.named))
    ]


def normalised_folder(folder: str) -> str:
    """Return a Windows or POSIX path in POSIX form, so that two can be compared."""
    return posixpath.normpath(re.sub(r"^([A-Za-z]):", r"/\1", folder.replace("\\", "/")))


def _tool_launches(given: dict[str, Any]) -> list[Launch]:
    """A tool made for starting agents does not say which one, and need not wait for it."""
    texts = [value for value in given.values() if isinstance(value, str)]
    named = [text for text in texts if re.fullmatch(SESSION_ID, text)]
    prompt = prompt_pattern(texts)
    return [Launch(agent, prompt, [], named, True) for agent in AGENT_IDS]
